-- How many attempts or tasks does it take to show a gain of a given size, and what would they cost?
-- One row per group, from the variance among its ranked systems. Each figure gives a two-sided 5% test an 80% chance of
-- finding a true `--gain` (0.03 is 3 points) between two systems. `n_attempts_needed` is for each task and system, and
-- shows the gain on these very tasks. `n_tasks_needed`, with the `n_attempts` each that were seen, shows it on tasks
-- like them, as `compare` tests it. The first needs repeated attempts, and the second two systems.
-- Costs are for both systems, and only they follow `--weight`.
--: group = "Did my change help?"
--: by = ["benchmark"]
--: also_by = ["system"]
--: options = { gain = 0.05, prices = "" }
with recursive systems as (
    select grp, {by} as whole, ranked_by, if(n_uncosted_tasks = 0, cost_per_trial_usd, null) as cost
    from group_scores
    inner join trial_costs using (grp)
    where policy = $policy and is_ranked
),

results as (
    select
        *,
        hash(benchmark, task_id) as task,
        if(count(*) over same_task > 1, score - avg(score) over same_task, null) as lead  -- over the task's mean
    from task_counts
    inner join systems using (grp)
    where policy = $policy and n_scored > 0
    window same_task as (partition by whole, benchmark, task_id)
),

-- Where systems lack different tasks, taking out their means moves the tasks' again. Each round leaves less of that.
residuals (turn, whole, grp, task, residual) as (
    select 0, whole, grp, task, lead from results where lead is not null
    union all
    select turn + 1, whole, grp, task, rest - avg(rest) over (partition by whole, task)
    from (select *, residual - avg(residual) over (partition by grp) as rest from residuals)
    where turn < 8
),

-- What neither the task nor the system explains: half the variance of two systems' difference on a task.
variances as (
    select
        whole,
        count(distinct task) as n_tasks,
        avg(n_scored) as n_attempts,
        avg(variance) as attempt_variance,
        count(lead) - count(distinct task) filter (lead is not null) - count(distinct grp) filter (lead is not null) + 1 as df,
        if(df > 0, sum(residual ^ 2) / df, null) as residual_variance
    from results
    left join (select grp, task, residual from residuals where turn = 8) using (grp, task)
    group by whole
),

needs as (
    select
        *,
        2 * ((z_95() + 0.841621) / $gain) ^ 2 as n_per_variance,  -- 0.841621 is the normal quantile of 80%
        ceil(n_per_variance * attempt_variance / n_tasks + 1e-9)::bigint as n_attempts_needed,
        -- No test of fewer than six tasks can reach 5%.
        if(residual_variance is not null, greatest(ceil(n_per_variance * residual_variance), 6), null)::bigint as n_tasks_needed
    from variances
    inner join (
        select whole, count(*) as n_systems, count(cost) as n_systems_costed, avg(cost) as cost, min(ranked_by) as ranked_by
        from systems
        group by whole
    ) using (whole)
)

select
    unnest(whole),
    $gain as gain,
    n_systems,
    n_tasks,
    n_attempts,
    n_attempts_needed,
    dollars(2 * cost * n_tasks * n_attempts_needed) as attempts_cost_usd,
    n_tasks_needed,
    dollars(2 * cost * n_tasks_needed * n_attempts) as tasks_cost_usd,
    $gain * sqrt(n_per_variance * residual_variance / n_tasks) as min_detectable_effect,
    dollars(cost) as cost_per_trial_usd,
    n_systems_costed,
    attempt_variance,
    2 * residual_variance as difference_variance,
    ranked_by,
    $policy as policy
from needs
order by whole
