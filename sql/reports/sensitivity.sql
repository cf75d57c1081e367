-- How far do each score and rank depend on what is excluded, and which orderings hold regardless?
-- One row per group and policy. `as_run_rate` and `best_case_rate` are the score had every excluded trial failed or
-- passed. `elsewhere_rate` is how often the excluded tasks pass in other runs, and `common_rate` the score on the tasks
-- that all ranked groups were scored on. `best_rank`, `worst_rank` and `always_above` hold under any policy, however
-- the excluded and unknown trials would have ended; they leave sampling error to `compare`.
-- `doubtful_dropped_rate` leaves the doubtful passes out, and `doubtful_failed_rate` counts them as failures.
--: group = "Can the scores be trusted?"
--: options = { interval = "task", cluster = "" }
--: choices = { interval = ["task", "wilson"] }
with attempts as (
    select
        *,
        is_excluded_under(policy, blame, is_forgeable, reward) as is_excluded,
        -- It passed although trouble ended the attempt, and the policy would have left out a failure for that.
        is_success and is_infra_hit and is_excluded_under(policy, 'infra', false, 0) as is_hit_pass,
        case
            when not is_excluded or blame is null then null
            when n_model_calls > 0 or n_tool_calls > 0 or output_tokens > 0 or phase = 'verifier' then 'cut_off'
            when phase in ('environment_setup', 'agent_setup') or n_model_calls = 0 then 'before_start'
            when phase = 'agent' or agent_s > 0 then 'cut_off'
        end as stage
    from selected
    cross join unnest($policies) as policies (policy)
    where is_counted
),

uncertain as (
    select
        grp,
        policy,
        benchmark,
        task_id,
        count(*) filter (stage = 'before_start') as n_before_start,
        count(*) filter (stage = 'cut_off') as n_cut_off,
        count(*) filter (is_hit_pass) as n_hit,
        count(*) filter (is_doubtful) as n_doubtful,
        list(run_id) filter (is_excluded) as lost_in,
        coalesce(sum(metric_value) filter (not is_excluded and blame is distinct from 'unknown'), 0) as earned,
        coalesce(sum(metric_value) filter (is_hit_pass), 0) as earned_when_hit
    from attempts
    group by all
),

-- `lowest` and `highest` bound the score, towards which a trial earns 1 for a pass, or with partial credit its reward.
what_ifs as (
    select
        grp,
        policy,
        weighted_rate(n_passed + n_unknown_scored, n_scored, $weight) as unknown_passed_rate,
        sum(n_before_start)::bigint as n_before_start,
        sum(n_cut_off)::bigint as n_cut_off,
        sum(n_hit)::bigint as n_infra_hit_passes,
        weighted_rate(n_passed - n_hit, n_scored - n_hit, $weight) as infra_hit_dropped_rate,
        sum(n_doubtful)::bigint as n_doubtful_passes,
        weighted_rate(n_passed - n_doubtful, n_scored - n_doubtful, $weight) as doubtful_dropped_rate,
        weighted_rate(n_passed - n_doubtful, n_scored, $weight) as doubtful_failed_rate,
        least(weighted_rate(earned, n_trials, $weight), weighted_rate(earned - earned_when_hit, n_scored - n_hit, $weight))
            as lowest,
        greatest(
            weighted_rate(earned + n_unknown_scored + n_excluded, n_trials, $weight),
            weighted_rate(earned + n_unknown_scored, n_scored, $weight)
        ) as highest
    from uncertain
    inner join task_counts using (grp, policy, benchmark, task_id)
    group by grp, policy
),

-- Elsewhere is every unscripted system in the store, whatever `--where` says, less the runs that lost the task.
elsewhere as (
    select grp, policy, sum(n_kept)::bigint as n_elsewhere, sum(n_passed) / sum(n_kept) as elsewhere_rate
    from (from uncertain where len(lost_in) > 0)
    inner join (
        select benchmark, task_id, run_id, count(*) as n_kept, count(*) filter (is_success) as n_passed
        from trials
        where has_pass_mark and not is_scripted and not is_lost
        group by all
    ) using (benchmark, task_id)
    where not list_contains(lost_in, run_id)
    group by grp, policy
),

common as (
    select
        grp,
        policy,
        count(*) as n_common_tasks,
        weighted_rate(n_passed, n_scored, $weight) as common_rate,
        weighted_rate(total_reward, n_scored, $weight) as common_mean_reward
    from task_counts
    semi join (from common_tasks where is_common) using (peers, policy, benchmark, task_id)
    semi join (from group_scores where is_ranked) using (grp, policy)
    group by grp, policy
),

ranges as (
    select grp, peers, rival_name(grp, peers) as name, round(min(lowest), 12) as lowest, round(max(highest), 12) as highest
    from what_ifs
    inner join group_scores using (grp, policy)
    group by grp, peers
    having bool_or(is_ranked)
    -- A reward on another scale than 0 to 1 has no best case.
    qualify bool_and(bool_and(ranked_by = 'success_rate' or has_partial_credit)) over (partition by peers)
),

rank_ranges as (
    select
        own.grp,
        1 + count(*) filter (other.lowest > own.highest) as best_rank,
        1 + count(*) filter (other.highest > own.lowest and other.grp is distinct from own.grp) as worst_rank,
        shortened(list(other.name order by other.highest desc, other.name) filter (own.lowest > other.highest), 3, '; ')
            as always_above
    from ranges as own
    inner join ranges as other using (peers)
    group by own.grp
)

select
    unnest(grp),
    policy,
    rank,
    status,
    n_trials,
    n_excluded,
    n_tasks,
    success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    best_case_rate,
    mean_reward,
    mean_reward_ci_low,
    mean_reward_ci_high,
    as_run_mean_reward,
    ranked_by,
    metric,
    is_lower_better,
    pass_mark,
    is_pass_below_mark,
    has_score,
    n_unknown_scored as n_unknown,
    unknown_excluded_rate,
    unknown_passed_rate,
    n_before_start,
    n_cut_off,
    coalesce(n_elsewhere, 0) as n_elsewhere,
    elsewhere_rate,
    n_infra_hit_passes,
    infra_hit_dropped_rate,
    n_doubtful_passes,
    doubtful_dropped_rate,
    doubtful_failed_rate,
    case when is_ranked then coalesce(n_common_tasks, 0) end as n_common_tasks,
    common_rate,
    common_mean_reward,
    best_rank,
    worst_rank,
    always_above,
    $weight as weight
from group_scores
inner join what_ifs using (grp, policy)
left join elsewhere using (grp, policy)
left join common using (grp, policy)
left join rank_ranges using (grp)
order by
    peers,
    min(best_first) filter (is_ranked and policy = 'exclude-infra') over (partition by grp),
    grp,
    list_position($policies, policy)
