-- How did each group fare on each task?
-- One row per group and task. `task_place` orders a benchmark's tasks from the easiest to the hardest.
-- Of a benchmark with more than `max_tasks` tasks, that many are kept, evenly spaced in that order.
with cells as (
    select
        grp, benchmark, task_id, n_trials, n_passed, n_excluded,
        n_passed / nullif(n_scored, 0) as success_rate,
        total_reward / nullif(n_scored, 0) as mean_reward
    from task_counts
    where policy = $policy and n_trials > 0 and task_id is not null
),

ordered_tasks as (
    select
        benchmark,
        task_id,
        round(avg(if(ranked_by = 'mean_reward', mean_reward, success_rate) * if(is_lower_better, -1, 1)), 9) as ease,
        row_number() over (order by benchmark, ease desc nulls last, task_id) as task_place,
        count(*) over (partition by benchmark) as n_benchmark_tasks
    from cells
    inner join (select grp, ranked_by, is_lower_better from group_scores where policy = $policy) using (grp)
    group by benchmark, task_id
)

select
    unnest(grp),
    task_id,
    benchmark as task_benchmark,
    task_place,
    n_benchmark_tasks,
    n_trials,
    n_passed,
    n_excluded,
    success_rate,
    mean_reward,
    n_passed / n_trials as as_run_rate,
    $policy as policy
from cells
inner join ordered_tasks using (benchmark, task_id)
where task_place * $max_tasks % n_benchmark_tasks < $max_tasks
order by grp, task_place
