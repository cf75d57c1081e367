-- What became of every planned trial, and what was excluded from the score?
-- One row per group. Each stored trial is in exactly one of `n_duplicate`, `n_superseded`, `n_never_attempted`,
-- `n_not_scored`, `n_unreadable`, `n_unfinished`, `n_excluded` and `n_scored`. `n_planned` is null unless the group
-- holds whole runs that all state a plan. `error_rate` is the share of finished trials blamed on infra or config,
-- under any policy.
--: group = "Can the scores be trusted?"
--: takes = ["where", "policy"]
with plans as (
    select grp, if(bool_and(n_stored = n_trials + n_uncounted and n_planned is not null), sum(n_planned), null) as n_planned
    from (select grp, run_id, count(*) as n_stored from selected group by grp, run_id)
    inner join runs using (run_id)
    group by grp
),

fates as (
    select
        grp,
        histogram(reason)::map(varchar, bigint) as n_uncounted,
        count(*) filter (is_counted) as n_finished,
        count(*) filter (is_excluded) as n_excluded,
        count(*) filter (is_counted and is_lost) as n_lost,
        count(*) filter (is_excluded and blame = 'infra') as n_infra,
        count(*) filter (is_excluded and blame = 'config') as n_config,
        commonest_first(if(is_excluded, blame || '/' || cause, null)) as excluded_by_cause
    from (select *, is_counted and is_excluded_under($policy, blame, is_forgeable, reward) as is_excluded from selected)
    group by grp
),

losses as (
    select grp as cell, task_id, n_scored, n_lost as n_hits, n_trials, n_trials as weight
    from task_counts
    where policy = $policy
),

task_totals as (
    select
        cell as grp,
        count(*) filter (n_scored > 0) as n_tasks,
        list(task_id order by task_id) filter (n_scored = 0) as lost_tasks
    from losses
    group by cell
)

select
    unnest(grp),
    n_planned::bigint as n_planned,
    n_finished + coalesce(n_uncounted['unfinished'], 0) + coalesce(n_uncounted['unreadable'], 0) as n_found,
    n_finished,
    n_finished - n_excluded as n_scored,
    n_excluded,
    n_lost,
    n_infra,
    n_config,
    excluded_by_cause,
    rate as error_rate,
    ci_low,
    ci_high,
    coalesce(n_tasks, 0) as n_tasks,
    coalesce(len(lost_tasks), 0) as n_tasks_lost,
    shortened(lost_tasks, 10) as tasks_lost,
    if(n_planned is not null, coalesce(n_not_found, 0), null) as n_not_found,
    coalesce(n_uncounted['never_attempted'], 0) as n_never_attempted,
    coalesce(n_uncounted['unfinished'], 0) as n_unfinished,
    coalesce(n_uncounted['unreadable'], 0) as n_unreadable,
    coalesce(n_uncounted['superseded'], 0) as n_superseded,
    coalesce(n_uncounted['duplicate'], 0) as n_duplicate,
    coalesce(n_uncounted['not_scored'], 0) as n_not_scored,
    $policy as policy
from fates
inner join plans using (grp)
left join task_totals using (grp)
left join health using (grp)
left join rate_intervals('losses') on cell = grp
order by grp
