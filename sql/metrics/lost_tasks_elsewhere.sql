-- How do the tasks that a group had excluded fare in other runs?
-- One row per group and policy. It counts the trials that were not lost, of every unscripted system in the store,
-- whatever `--where` says, except in the runs where the group lost the task.
create or replace view lost_tasks_elsewhere as
with losses as (
    select distinct grp, policy, benchmark, task_id, run_id
    from cohort
    cross join unnest(getvariable('policies')) as policies (policy)
    where is_excluded_under(policy, blame, is_forgeable, reward)
),

kept_by_run as (
    select benchmark, task_id, run_id, count(*) as n_kept, count(*) filter (is_success) as n_passed
    from trials
    semi join losses using (benchmark, task_id)
    where has_pass_mark and not is_scripted and not is_lost(blame)
    group by benchmark, task_id, run_id
),

kept_by_task as (
    select benchmark, task_id, sum(n_kept) as n_kept, sum(n_passed) as n_passed
    from kept_by_run
    group by benchmark, task_id
),

lost_tasks as (
    select
        grp,
        policy,
        any_value(everywhere.n_kept) - coalesce(sum(here.n_kept), 0) as n_kept,
        any_value(everywhere.n_passed) - coalesce(sum(here.n_passed), 0) as n_passed
    from losses
    inner join kept_by_task as everywhere using (benchmark, task_id)
    left join kept_by_run as here using (benchmark, task_id, run_id)
    group by grp, policy, benchmark, task_id
)

select grp, policy, sum(n_kept)::bigint as n_elsewhere, sum(n_passed) / nullif(sum(n_kept), 0) as elsewhere_rate
from lost_tasks
group by grp, policy;
