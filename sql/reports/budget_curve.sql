-- How often does each group succeed within a budget of so many tool calls? This is not pass@k.
-- One row per group and budget. The default budgets are 1 to 40, then wider steps up to the longest pass.
-- A pass whose calls were not recorded is within no budget, and is counted in `n_unmeasured`.
--: group = "How good is each system?"
--: options = { max_tool_calls = 0 }
with task_passes as (
    select
        grp,
        count(*) as n_found,
        count(*) filter (not is_excluded) as n_kept,
        count(*) filter (is_success and n_tool_calls is null) as n_uncounted_passes,
        coalesce(list(n_tool_calls) filter (is_success and n_tool_calls is not null), []) as calls_to_pass
    from counted_trials($policy)
    group by grp, benchmark, task_id
    qualify sum(count(n_tool_calls)) over (partition by grp) > 0
        and bool_and(bool_and(has_pass_mark)) over (partition by grp)
),

widest as (
    select
        case
            when $max_tool_calls > 0 then $max_tool_calls
            else greatest(40, max(list_max(calls_to_pass)))
        end as budget
    from task_passes
),

budgets as (
    select distinct least(step, budget) as max_tool_calls
    from widest, unnest(
        range(1, 41) || [50, 60, 80, 100, 150, 200, 300, 500, 1000, 2000, 5000, budget]
    ) as steps (step)
),

task_budgets as (
    select
        {'grp': grp, 'max_tool_calls': max_tool_calls} as cell,
        n_found,
        n_uncounted_passes,
        len([n for n in calls_to_pass if n <= max_tool_calls]) as n_hits,
        n_kept as n_trials,
        task_weight(n_kept, $weight) as weight
    from task_passes
    cross join budgets
)

select
    unnest(cell.grp),
    cell.max_tool_calls,
    sum(n_found)::bigint as n_trials,
    sum(n_found - task.n_trials)::bigint as n_excluded,
    sum(n_uncounted_passes)::bigint as n_unmeasured,
    sum(n_hits)::bigint as n_within_budget,
    rate as success_within_budget,
    ci_low,
    ci_high,
    weighted_rate(n_hits, n_found, $weight) as as_run_rate,
    $policy as policy,
    $weight as weight
from task_budgets as task
left join rate_intervals('task_budgets') using (cell)
group by cell, rate, ci_low, ci_high
order by cell
