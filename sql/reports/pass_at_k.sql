-- How likely is at least one of k attempts at a task to pass (pass@k), and how likely are all k to (pass^k)?
-- One row per group and k: every k up to the most attempts at a task, or those in `--k 1,5`. Each figure is the mean
-- over the `n_tasks` tasks with at least k scored attempts, and is null if there is none; `n_tasks_short` have fewer.
--: group = "How good is each system?"
--: takes = ["where", "policy"]
--: options = { k = [], cluster = "" }
with pooled_attempts as (
    -- Here a trial stands for several attempts, and its reward is already the harness's own pass@k over them.
    select grp
    from selected
    where starts_with(metric_name, 'pass@') and (is_ranked_by_mean or not regexp_matches(metric_name, '^pass@1\b'))
),

counts as (
    select *, max(n_trials) over (partition by grp) as most_attempts
    from task_counts
    anti join pooled_attempts using (grp)
    where policy = $policy and n_trials > 0 and has_passes
),

-- All k attempts pass (Yao et al., 2024) if none of them is one of the failures.
chances as (
    select
        *,
        any_of_k(n_scored, n_passed, k) as any_passes,
        1 - any_of_k(n_scored, n_scored - n_passed, k) as all_pass
    from counts
    cross join unnest(if(len($k::varchar[]) > 0, list_distinct($k::bigint[]), generate_series(1, most_attempts))) as sizes (k)
),

hits as (
    select
        (grp, k, is_any) as cell, benchmark, task_id,
        if(is_any, any_passes, all_pass) * n_scored as n_hits, n_scored as n_trials, 1 as weight
    from chances, unnest([true, false]) as kinds (is_any)
    where n_scored >= k
),

rates as (
    from task_intervals('hits')
),

totals as (
    select
        grp,
        k,
        count(any_passes) as n_tasks,
        count(*) - count(any_passes) as n_tasks_short,
        avg(any_of_k(n_trials, n_passed, k)) as as_run_pass_at_k,
        avg(1 - any_of_k(n_trials, n_trials - n_passed, k)) as as_run_pass_all_k
    from chances
    group by grp, k
)

select
    unnest(grp),
    k,
    status,
    totals.n_tasks,
    n_tasks_short,
    any_one.rate as pass_at_k,
    any_one.ci_low as pass_at_k_low,
    any_one.ci_high as pass_at_k_high,
    every_one.rate as pass_all_k,
    every_one.ci_low as pass_all_k_low,
    every_one.ci_high as pass_all_k_high,
    n_excluded,
    as_run_pass_at_k,
    as_run_pass_all_k,
    has_score,
    policy,
    'task' as weight
from totals
left join rates as any_one on any_one.cell = (grp, k, true)
left join rates as every_one on every_one.cell = (grp, k, false)
inner join group_scores using (grp)
where policy = $policy
order by grp, k
