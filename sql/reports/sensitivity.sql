-- How far do each score and rank depend on what is excluded, and which orderings hold regardless?
-- One row per group and policy. `as_run_rate` and `best_case_rate` are the score had every excluded trial failed or
-- passed. `elsewhere_rate` is how often the excluded tasks pass in other runs, and `common_rate` the score on the tasks
-- that all ranked groups were scored on. `best_rank`, `worst_rank` and `always_above` hold under any policy, however
-- the excluded and unknown trials would have ended; they leave sampling error to `compare`.
--: group = "Can the scores be trusted?"
--: by = ["benchmark", "system"]
--: options = { interval = "task" }
--: choices = { interval = ["task", "wilson"] }
with counts as materialized (
    select * from policy_counts
),

rates as (
    select
        grp,
        policy,
        sum(n_trials)::bigint as n_trials,
        sum(task.n_trials - n_scored)::bigint as n_excluded,
        sum(n_before_start)::bigint as n_before_start,
        sum(n_cut_off)::bigint as n_cut_off,
        sum(n_unknown)::bigint as n_unknown,
        sum(n_hit_passes)::bigint as n_infra_hit_passes,
        count(*) filter (n_scored > 0) as n_tasks,
        weighted_rate(n_passed, n_scored) as success_rate,
        rate_interval(n_passed, n_scored) as ci,
        weighted_rate(n_passed, task.n_trials) as as_run_rate,
        weighted_rate(n_passed + task.n_trials - n_scored, task.n_trials) as best_case_rate,
        weighted_rate(n_passed, n_scored - task.n_unknown) as unknown_excluded_rate,
        weighted_rate(n_passed + task.n_unknown, n_scored) as unknown_passed_rate,
        weighted_rate(n_passed - n_hit_passes, n_scored - n_hit_passes) as infra_hit_dropped_rate,
        weighted_rate(n_passed + task.n_unknown + task.n_trials - n_scored, task.n_trials) as all_passed_rate
    from counts as task
    group by grp, policy
),

standings as materialized (
    select
        rates.*,
        peers,
        status,
        not is_collapsed and rates.n_tasks > 0 as has_score,
        is_contender and rates.n_tasks > 0 and rates.n_tasks / n_benchmark_tasks >= getvariable('min_coverage')
            as is_ranked
    from rates
    inner join cohort_rates using (grp)
),

ranked_groups as (
    select grp, policy, peers, count(*) over (partition by peers, policy) as n_ranked
    from standings
    where is_ranked
),

common_counts as (
    select grp, policy, n_passed, n_scored
    from counts
    inner join ranked_groups using (grp, policy)
    where n_scored > 0
    qualify count(*) over (partition by peers, policy, benchmark, task_id) = n_ranked
),

common_rates as (
    select grp, policy, count(*) as n_common_tasks, weighted_rate(n_passed, n_scored) as common_rate
    from common_counts
    group by grp, policy
),

ranges as (
    select
        grp,
        peers,
        contender_name(grp) as name,
        round(min(least(as_run_rate, infra_hit_dropped_rate)), 12) as lowest,
        round(max(greatest(all_passed_rate, unknown_passed_rate)), 12) as highest
    from standings
    group by grp, peers
    having bool_or(is_ranked)
),

orderings as (
    select
        own.grp,
        1 + count(*) filter (other.lowest > own.highest) as best_rank,
        1 + count(*) filter (other.highest > own.lowest and other.grp is distinct from own.grp) as worst_rank,
        count(*) filter (own.lowest > other.highest) as n_below,
        arg_min(other.name, (-other.highest, other.name), 3) filter (own.lowest > other.highest) as nearest_below
    from ranges as own
    inner join ranges as other using (peers)
    group by own.grp
)

select
    unnest(grp),
    policy,
    case when is_ranked then
        rank() over (partition by peers, policy, is_ranked order by round(success_rate, 12) desc)
    end as rank,
    status,
    n_trials,
    n_excluded,
    n_tasks,
    success_rate,
    ci.low as ci_low,
    ci.high as ci_high,
    as_run_rate,
    best_case_rate,
    has_score,
    n_unknown,
    unknown_excluded_rate,
    unknown_passed_rate,
    n_before_start,
    n_cut_off,
    coalesce(n_elsewhere, 0) as n_elsewhere,
    elsewhere_rate,
    n_infra_hit_passes,
    infra_hit_dropped_rate,
    case when is_ranked then coalesce(n_common_tasks, 0) end as n_common_tasks,
    common_rate,
    best_rank,
    worst_rank,
    array_to_string(nearest_below, '; ') || if(n_below > 3, format(' and {} more', n_below - 3), '') as always_above,
    getvariable('weight') as weight
from standings
left join lost_tasks_elsewhere using (grp, policy)
left join common_rates using (grp, policy)
left join orderings using (grp)
order by
    peers,
    max(if(is_ranked and policy = 'exclude-infra', round(success_rate, 12), null)) over (partition by grp) desc,
    grp,
    list_position(['as-run', 'exclude-infra', 'strict', 'scored-only'], policy);
