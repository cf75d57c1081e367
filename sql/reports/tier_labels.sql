-- How often does each group succeed on each label within each tier?
-- One row per group, tier and label that has a trial.
--: group = "How do results differ by kind of task?"
--: by = ["benchmark", "system"]
--: notes = ["unlabelled_trials", "untiered_trials"]
with passes as (
    select {'grp': grp, 'tier': tier, 'label': label} as cell, benchmark, task_id, is_success as is_hit, is_excluded
    from cohort
)

select
    unnest(cell.grp),
    cell.tier,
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
qualify count(coalesce(cell.tier, cell.label)) over (partition by cell.grp) > 0
order by cell;
