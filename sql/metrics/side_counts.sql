-- How did each side of a comparison do on each task?
-- One row per group, side and task. `rate` is null where every trial was excluded.
--: keep = true
create or replace view side_counts as
select
    grp,
    side_place,
    side_name,
    benchmark,
    task_id,
    count(*) as n_trials,
    count(*) filter (is_excluded) as n_excluded,
    count(*) filter (not is_excluded) as n_scored,
    count(*) filter (is_success) as n_passed,
    count(*) filter (is_lost(blame)) as n_lost,
    count(*) filter (blame = 'unknown' and reward is null) as n_ungraded,
    n_passed / nullif(n_scored, 0) as rate,
    n_passed / n_trials as as_run_rate,
    min(task_checksum) as task_checksum,
    commonest_first(blame || '/' || cause) as failures
from sided_trials
where side_name is not null
group by grp, side_place, side_name, benchmark, task_id;
