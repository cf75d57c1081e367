-- How often does each system succeed, as run and under the policy, and how sure is that?
-- One row per group, best first within each benchmark. Scripted baselines, systems that cover few tasks and those that
-- lost most of their trials have no `rank`. `status` is `valid`, `partial`, `suspect`, `baseline`, `unfinished` or
-- `invalid`, and `reasons` says why. Where `has_score` is false, most trials gave no result, and no rate is to be quoted.
-- `ranked_by` names the column that ranks: `success_rate`, or `mean_reward` where rewards give partial credit or are on
-- another scale, and no pass mark was set. `metric` names the score where the log had several.
--: group = "How good is each system?"
--: options = { interval = "task", common_tasks = false, cluster = "" }
--: choices = { interval = ["task", "wilson", "run"] }
with attempts as (
    -- This and the next three steps are only for `--interval run`. A repeat is the nth attempt at each task in one run or
    -- seed. Runs of half the tasks or fewer are pieced together in order, and what still covers no more is no repeat.
    select
        grp,
        hash(benchmark, task_id) as task_key,
        coalesce(seed, run_id) as launch,
        struct_pack(attempt, started_at, trial_id) as place,
        is_success,
        coalesce(reward, missing_reward) as reward,
        is_excluded,
        count(distinct task_key) over (partition by grp) as n_group_tasks,
        count(distinct task_key) over (partition by grp, launch) as n_launch_tasks
    from counted_trials($policy)
    where $interval = 'run'
),

numbered_attempts as (
    select
        *,
        case when 2 * n_launch_tasks > n_group_tasks then launch end as series,
        row_number() over (partition by grp, series, task_key order by place) as turn
    from attempts
),

repeats as (
    select grp, avg(is_success::int) filter (not is_excluded) as rate, avg(reward) filter (not is_excluded) as mean_reward
    from numbered_attempts
    group by grp, series, turn, n_group_tasks
    having 2 * count(*) filter (not is_excluded) > n_group_tasks
),

-- 1.96 standard errors, as Terminal-Bench publishes it; null with one repeat.
run_margins as (
    select
        grp,
        1.96 * stddev_samp(rate) / sqrt(count(rate)) as margin,
        1.96 * stddev_samp(mean_reward) / sqrt(count(mean_reward)) as reward_margin
    from repeats
    group by grp
),

board as (
    select
        group_scores.*,
        -- `--interval run` goes by repeats of the benchmark. It holds for the as-run rate only if that is the same rate.
        $interval = 'run' as is_by_run,
        [on_scale(success_rate + side * margin, true) for side in [-1, 1]] as run_ci,
        [on_scale(mean_reward + side * reward_margin, is_unit) for side in [-1, 1]] as reward_run_ci,
        if(is_by_run, run_ci, [ci_low, ci_high]) as ci,
        if(is_by_run, if(n_excluded = 0, run_ci, null), [as_run_ci_low, as_run_ci_high]) as as_run_ci,
        if(is_by_run and ranked_by = 'mean_reward', reward_run_ci, [mean_reward_ci_low, mean_reward_ci_high]) as reward_ci
    from group_scores
    left join run_margins using (grp)
    where policy = $policy and n_trials > 0
)

select
    unnest(grp),
    rank,
    status,
    n_trials,
    n_excluded,
    n_lost,
    n_unknown,
    n_tasks,
    success_rate,
    ci[1] as ci_low,
    ci[2] as ci_high,
    as_run_rate,
    as_run_ci[1] as as_run_ci_low,
    as_run_ci[2] as as_run_ci_high,
    best_case_rate,
    mean_reward,
    reward_ci[1] as mean_reward_ci_low,
    reward_ci[2] as mean_reward_ci_high,
    as_run_mean_reward,
    ranked_by,
    metric,
    is_lower_better,
    pass_mark,
    is_pass_below_mark,
    has_graded_rewards,
    if(
        ranked_by = 'success_rate',
        detectable_gap(sqrt(2) * (ci[2] - ci[1])),
        detectable_gap(sqrt(2) * (reward_ci[2] - reward_ci[1]), largest := null)
    ) as min_detectable_effect,  -- to an equally precise, independent score
    coverage,
    has_score,
    board as reasons,  -- analyze/reasons.py puts the row into words
    policy,
    $weight as weight,
    $interval as interval
from board
order by peers, place
