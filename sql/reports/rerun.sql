-- Which trials are worth repeating, and which need a fix to the set-up first?
-- One row per lost or unfinished trial. `action` is `rerun`, `fix_first`, or `done` if a later run repeated it;
-- `--action` keeps one kind. `task` is spelt as the harness spells it, so a script can hand it back. `command` makes
-- Harbor repeat the trial in its own job. It is null where that would also erase a trial that had a fair attempt,
-- or where the job is not on this disk. Harbor first deletes `n_deleted` folders, which `deletes` names.
--: group = "What went wrong, and what should be run again?"
--: takes = ["where"]
--: options = { action = "all" }
--: choices = { action = ["all", "rerun", "fix_first", "done"] }
with losses as (
    select
        *,
        is_counted and not coalesce(is_retryable, blame = 'infra') as needs_fix,
        row_number() over (partition by grp, benchmark, task_id, run_id order by started_at, trial_id) as nth_loss
    from selected
    where is_expected and (not is_counted or is_lost or is_retryable)
),

runs_not_lost as (
    select grp, benchmark, task_id, run_id, max(started_at) as last_started_at, count(*) as n_not_lost
    from selected
    semi join losses using (grp, benchmark, task_id)
    where is_counted and not is_lost and not coalesce(is_retryable, false)
    group by grp, benchmark, task_id, run_id
),

-- Where there are no times to go by, any other run counts as later.
later_trials as (
    select lost.grp, lost.benchmark, lost.task_id, lost.run_id, sum(n_not_lost) as n_later
    from (select distinct grp, benchmark, task_id, run_id from losses) as lost
    inner join runs using (run_id)
    inner join runs_not_lost as other using (grp, benchmark, task_id)
    where other.run_id <> lost.run_id and coalesce(last_started_at > runs.started_at, true)
    group by all
),

-- Harbor resumes by the class of the error, whoever was at fault, and sees no error of a single step.
errors as (
    select
        run_id,
        error_type,
        list(distinct parse_filename(path)) as folders,
        bool_or(
            is_success is not false and (is_counted or is_success)
            or is_counted and not is_lost and not coalesce(is_retryable, false)
            or copy_id in (select copy_id from fact_signals where channel = 'exception' and step is not null)
        ) as is_kept
    from all_trials
    where source = 'harbor' and error_type is not null
    group by run_id, error_type
),

jobs as (
    select run_id, path as job, folders as cancelled_folders, is_kept as is_cancelled_kept
    from runs
    left join (from errors where error_type = 'CancelledError') using (run_id)
    where source = 'harbor' and settings is not null
),

decided as (
    select *, case when n_later >= nth_loss then 'done' when needs_fix then 'fix_first' else 'rerun' end as action
    from losses
    left join later_trials using (grp, benchmark, task_id, run_id)
    left join jobs using (run_id)
    left join errors using (run_id, error_type)
)

select
    unnest(grp),
    action,
    coalesce(name_to_run, recorded_task, task_id) as task,
    blame,
    coalesce(reason, cause) as cause,
    needs_fix,
    agent,
    provider,
    recorded_model as model,
    run,
    trial_id,
    path,
    -- `analyze/steps/rerun.py` makes the command from this. With no `-f`, Harbor deletes the cancelled trials.
    case
        when action = 'done' or job is null or reason = 'unreadable' then null
        when is_counted then if(is_kept is not false, null, {'job': job, 'filter': error_type, 'folders': folders})
        when is_cancelled_kept then {'job': job, 'filter': 'NoError', 'folders': []}
        else {'job': job, 'filter': null, 'folders': coalesce(cancelled_folders, [])}
    end as command
from decided
where $action in ('all', action)
order by list_position(['rerun', 'fix_first', 'done'], action), grp, decided.task_id, decided.run, decided.trial_id
