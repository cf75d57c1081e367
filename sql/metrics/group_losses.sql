-- How many of each group's trials were lost, never finished or never found, and how many did reruns not make up?
-- One row per group. `task_reruns` explains `n_due` and `n_owed`; here they include trials that left no file.
--: keep = true
create or replace view group_losses as
with totals as (
    select
        grp,
        sum(columns('^n_(trials|scored|unknown|lost|not_lost|rewarded|results|without_result|unfinished)$'))::bigint,
        sum(columns('^n_(categories|hit_but_rewarded|in_outage|doubtful)$'))::bigint,
        sum(n_due)::bigint as n_due_found,
        sum(n_owed)::bigint as n_owed_found,
        sum(greatest(task.n_lost - task.n_excluded, 0))::bigint as n_lost_but_scored,
        bool_and(is_scripted) as is_baseline,
        -- Trials launched together start moments apart, so one shows a recovery only if it also ended after the error.
        coalesce(
            max(fatal_started_at) filter (n_owed > 0) >= coalesce(max(answer_started_at), '-infinity')
            or max(fatal_finished_at) filter (n_owed > 0) > max(answer_finished_at),
            false
        ) as is_terminated
    from task_reruns as task
    group by grp
),

-- Trials that left no file have no task, so a run's plan says something only of a group that holds the whole run.
whole_runs as (
    select grp, n_missing, n_to_score
    from group_runs
    inner join run_shortfalls using (run_id)
    group by grp, run_id, n_missing, n_to_score, n_stored
    having sum(n_copies) = n_stored
),

plans as (
    select grp, sum(n_missing)::bigint as n_not_found, max(n_to_score) as n_largest_plan from whole_runs group by grp
)

select
    totals.* exclude (n_due_found, n_owed_found),
    coalesce(n_not_found, 0) as n_missing,
    least(greatest(n_largest_plan - greatest(n_due_found, n_not_lost + n_owed_found), 0), n_missing) as n_owed_missing,
    n_due_found + n_owed_missing as n_due,
    n_owed_found + n_owed_missing as n_owed,
    n_owed / nullif(n_due, 0) as lost_share,
    n_unknown / nullif(least(n_trials, n_not_lost + n_owed_found), 0) as unknown_share
from totals
left join plans using (grp);
