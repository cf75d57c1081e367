-- How often does each group get both tasks of a contrasting pair right?
-- One row per group and pair type, and one for `all`. An evaluation is one system's trials at the two tasks in one seed;
-- with no seeds, its first trials at each, then its second, and so on. It is excluded if either trial is.
-- `single_side_rate` is the success rate of the same trials taken one at a time. Pairs are the sampling unit.
--: group = "How do results differ by kind of task?"
with task_pairs as (
    select
        benchmark,
        least(task_id, partner) as first_task,
        greatest(task_id, partner) as second_task,
        coalesce(string_agg(distinct pair_type, '+' order by pair_type), 'unknown') as own_type
    from pair_mentions
    where partner is not null
    group by all
),

sides as (
    select
        {
            'grp': grp,
            'system': system,
            'seed': seed,
            'repeat': row_number() over (partition by grp, benchmark, system, task_id, seed order by run, attempt, trial_id)
        } as occasion,
        benchmark,
        task_id,
        is_success,
        is_excluded
    from counted_trials($policy)
    semi join (select benchmark, unnest([first_task, second_task]) as task_id from task_pairs) using (benchmark, task_id)
    where has_pass_mark
),

pair_counts as (
    select
        {'grp': one.occasion.grp, 'pair_type': pair_type} as cell,
        count(*) as n_found,
        count(*) filter (not one.is_excluded and not other.is_excluded) as n_trials,
        task_weight(n_trials, $weight) as weight,
        count(*) filter (one.is_success and other.is_success) as n_hits,
        coalesce(sum(one.is_success::int + other.is_success::int) filter (not one.is_excluded and not other.is_excluded), 0)
            as n_sides
    from task_pairs
    inner join sides as one on one.benchmark = task_pairs.benchmark and one.task_id = first_task
    inner join sides as other
        on other.benchmark = task_pairs.benchmark and other.task_id = second_task and other.occasion = one.occasion
    cross join unnest(list_distinct([own_type, 'all'])) as types (pair_type)
    group by cell, task_pairs.benchmark, first_task, second_task
)

select
    unnest(cell.grp),
    cell.pair_type,
    count(*) as n_pairs,
    sum(n_found)::bigint as n_evaluations,
    sum(n_found - n_trials)::bigint as n_excluded,
    sum(n_hits)::bigint as n_both_passed,
    rate as paired_success_rate,
    ci_low,
    ci_high,
    weighted_rate(n_hits, n_found, $weight) as as_run_rate,
    weighted_rate(n_sides / 2, n_trials, $weight) as single_side_rate,
    $policy as policy,
    $weight as weight
from pair_counts
left join rate_intervals('pair_counts') using (cell)
group by cell, rate, ci_low, ci_high
order by cell.grp, cell.pair_type = 'all', cell.pair_type
