-- Step 4 of a score: what does each group score, how sure is that, can it be trusted, and where does it rank?
-- One row per group and policy. `weighted_rate(a, b, $weight)` is the mean over tasks of a / b, or with
-- `--weight trial` the sum of a over the sum of b. It and the intervals are in sql/macros.
with measures as (
    select
        grp,
        -- Groups that are ranked together need one measure and one direction.
        if(bool_or(bool_or(is_ranked_by_mean)) over ranking, 'mean_reward', 'success_rate') as ranked_by,
        bool_and(bool_and(is_lower_better)) over ranking = bool_or(bool_or(is_lower_better)) over ranking as has_direction,
        bool_and(is_lower_better) as is_lower_better,
        bool_and(is_ranked_by_mean and has_pass_mark) as has_partial_credit,  -- so its rewards run from 0 to 1
        array_to_string(list_sort(list(distinct metric_name) filter (has_other_metrics)), ', ').nullif('') as metric,
        if(min(pass_mark) = max(pass_mark), min(pass_mark), null) as pass_mark,
        bool_and(is_pass_below_mark) as is_pass_below_mark
    from selected
    where is_expected
    group by grp, peers
    window ranking as (partition by peers)
),

totals as (
    select
        grp,
        peers,
        policy,
        sum(columns('^n_(trials|passed|scored|excluded|lost|unknown|unknown_scored|unfinished)$'))::bigint,
        sum(greatest(task.n_lost - task.n_excluded, 0))::bigint as n_lost_but_scored,
        count(*) filter (task.n_scored > 0) as n_tasks,
        bit_xor(hash(benchmark, task_id)) filter (task.n_scored > 0) as task_set,  -- equal if scored on the same tasks
        weighted_rate(task.n_passed, task.n_scored, $weight) as success_rate,
        weighted_rate(task.n_passed, task.n_trials, $weight) as as_run_rate,  -- nothing is left out
        weighted_rate(task.n_passed + task.n_excluded, task.n_trials, $weight) as best_case_rate,  -- all of it passes
        weighted_rate(total_reward, task.n_scored, $weight) as mean_reward,
        weighted_rate(as_run_total_reward, task.n_trials, $weight) as as_run_mean_reward,
        -- The same two, had the failures of unknown blame been left out too.
        weighted_rate(task.n_passed, task.n_scored - task.n_unknown_scored, $weight) as unknown_excluded_rate,
        weighted_rate(known_total_reward, task.n_scored - task.n_unknown_scored, $weight) as unknown_excluded_mean,
        mean_margin(total_reward / nullif(task.n_scored, 0), task_weight(task.n_scored, $weight)) as reward_margin,
        sum(n_graded_rewards) > 0 as has_graded_rewards  -- some are neither 0 nor 1
    from task_counts as task
    group by grp, peers, policy
),

passes as not materialized (
    select
        (grp, policy, is_as_run) as cell, benchmark, task_id,
        n_passed as n_hits, if(is_as_run, n_trials, n_scored) as n_trials,
        task_weight(if(is_as_run, task.n_trials, n_scored), $weight) as weight
    from task_counts as task, unnest([false, true]) as kinds (is_as_run)
),

intervals as (
    from task_intervals('passes', $interval = 'wilson')
),

task_rewards as (
    select
        (grp, policy) as cell, benchmark, task_id,
        total_reward as n_hits, n_scored as n_trials, task_weight(n_scored, $weight) as weight
    from task_counts
),

scores as (
    select
        totals.* exclude (reward_margin),
        measures.* exclude (grp),
        if(ranked_by = 'success_rate', success_rate, mean_reward) as ranked_score,
        round(if(is_lower_better, ranked_score, -ranked_score), 12) as best_first,  -- what to sort by
        scored.ci_low,
        scored.ci_high,
        as_run.ci_low as as_run_ci_low,
        as_run.ci_high as as_run_ci_high,
        if(isinf(clustered.margin), null, greatest(reward_margin, clustered.margin)) as widest,
        has_partial_credit or not has_graded_rewards and mean_reward between 0 and 1 as is_unit,
        -- The mean of rewards that are all 0 or 1 is the success rate, and has its interval.
        not has_graded_rewards and abs(mean_reward - success_rate) < 1e-12 as is_mean_a_rate,
        if(is_mean_a_rate, scored.ci_low, on_scale(mean_reward - widest, is_unit)) as mean_reward_ci_low,
        if(is_mean_a_rate, scored.ci_high, on_scale(mean_reward + widest, is_unit)) as mean_reward_ci_high
    from totals
    inner join measures using (grp)
    left join intervals as scored on scored.cell = (grp, policy, false)
    left join intervals as as_run on as_run.cell = (grp, policy, true)
    left join cluster_margins('task_rewards') as clustered on clustered.cell = (grp, policy)
),

signs as (
    select
        *,
        $invalid_threshold - 1e-12 as many,
        n_unknown / nullif(least(n_trials, n_not_lost + n_still_missing - n_still_not_found), 0) as unknown_share,
        coalesce(missing_share >= many, false) as has_many_missing,
        -- Trials that may yet come make a score unfinished, and only the others make it invalid.
        coalesce((n_still_missing - n_pending) / nullif(n_needed - n_pending, 0) >= many, false) as has_many_lost,
        -- `--common-tasks` drops the tasks that a group lost, which does not make its score sound.
        list_contains($invalid_groups::varchar[], grp::varchar) as is_invalid_in_full,
        coalesce(unknown_share >= many, false) as has_many_unknown,
        coalesce(n_doubtful / nullif(n_not_lost, 0) >= many, false) as has_many_doubtful,
        -- The policy scores lost trials as failures, even if they were rerun.
        coalesce(n_lost_but_scored / nullif(n_scored, 0) >= many, false) as scores_many_lost,
        -- With no pass mark, a trial that has a reward is never lost, even if an outage cut it short.
        coalesce(n_hit_but_rewarded / nullif(n_scored, 0) >= many, false) as scores_many_hit,
        n_still_missing > 0 and n_unfinished + n_not_found > 0 as is_unfinished,
        lacks_results and n_rewarded = 0 and (n_results = 0 or n_not_lost > n_results) as is_unscorable,
        least(n_tasks, n_tested_tasks) as n_covered_tasks,
        n_tasks / n_benchmark_tasks as coverage,
        coverage < $min_coverage as has_few_tasks,
        -- If most trials gave no result, the rates would be read as a measurement but are not one.
        not lacks_results and n_tasks > 0 as has_score,
        -- A group that `--by` gives no rivals, such as a tier, has no rank.
        $has_rivals and has_direction and has_score and missing_share <= 0.5 and not is_baseline and not has_few_tasks
            as is_ranked
    from scores
    inner join health using (grp)
)

select
    * exclude (many),
    case
        when n_pending > 0 and n_pending = n_needed then 'unfinished'
        when is_unscorable or is_terminated or has_many_lost or is_invalid_in_full or disputes is not null then 'invalid'
        when has_many_missing then 'unfinished'
        when is_baseline then 'baseline'
        when has_many_unknown or has_many_doubtful or scores_many_lost or scores_many_hit or n_in_outage > 0 then 'suspect'
        when is_unfinished or n_covered_tasks < n_benchmark_tasks then 'partial'
        else 'valid'
    end as status,
    if(is_ranked, rank() over (partition by peers, policy, is_ranked order by best_first), null) as rank,
    row_number() over (partition by peers, policy order by not is_ranked, not has_score, best_first, grp) as place
from signs
