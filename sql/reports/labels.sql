-- How often does each group succeed on the tasks of each label?
-- One row per group and label. A null label gathers the tasks that have none.
--: group = "How do results differ by kind of task?"
--: by = ["benchmark", "system"]
--: notes = ["unlabelled_trials"]
with passes as (
    select {'grp': grp, 'label': label} as cell, benchmark, task_id, is_success as is_hit, is_excluded
    from cohort
)

select
    unnest(cell.grp),
    cell.label,
    n_trials,
    n_excluded,
    n_tasks,
    n_hits as n_passed,
    rate as success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    has_score,
    getvariable('policy') as policy,
    getvariable('weight') as weight
from hit_rates('passes')
inner join (select grp, has_score from cohort_rates) as whole on whole.grp = cell.grp
qualify count(cell.label) over (partition by cell.grp) > 0
order by cell;
