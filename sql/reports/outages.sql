-- When were trials lost, or left unanswered by the model, in bursts, and why?
-- One row per burst: at least `--min-trials` such trials that make up half of all that ended meanwhile. A burst is over
-- after `--gap-minutes` without one, or once more than three other trials end in a row. `--by benchmark` pools systems.
-- Losses with no time make one burst of their run, with `is_timed` false and the run's times, if they would invalidate
-- it.
--: group = "What went wrong, and what should be run again?"
--: by = ["benchmark", "system"]
--: options = { min_trials = 3, gap_minutes = 30.0 }
with endings as (
    select
        grp,
        run,
        task_id,
        blame,
        cause,
        coalesce(started_at, finished_at) as began_at,
        coalesce(finished_at, started_at) as ended_at,
        row_number() over (partition by grp order by ended_at, copy_id) as place
    from cohort
    where coalesce(finished_at, started_at) is not null
    qualify is_lost(blame) or cause = 'no_model_response'
),

losses as (
    select
        *,
        place - lag(place) over in_order > 4
            or epoch(began_at) - epoch(lag(ended_at) over in_order) > 60 * getvariable('gap_minutes') as is_new_burst
    from endings
    window in_order as (partition by grp order by place)
),

bursts as (
    select
        grp,
        min(ended_at) as started_at,
        max(ended_at) as ended_at,
        arg_min({'blame': blame, 'cause': cause}, (-n_alike, cause)) as main,
        count(*) as n_trials,
        max(place) - min(place) + 1 as n_ended,
        count(distinct task_id) as n_tasks,
        commonest_first(cause) as causes,
        shortened(list(distinct run order by run), 3) as runs
    from (
        select *, count(*) over (partition by grp, burst, cause) as n_alike
        from (select *, count(*) filter (is_new_burst) over (partition by grp order by place) as burst from losses)
    )
    group by grp, burst
    having 2 * count(*) >= n_ended
),

untimed_losses as (
    select grp, run_id, run, task_id, blame, cause, count(*) over (partition by grp, run_id, cause) as n_alike
    from cohort
    where coalesce(finished_at, started_at) is null and (is_lost(blame) or cause = 'no_model_response')
),

untimed_bursts as (
    select
        grp,
        min(runs.started_at) as started_at,
        max(runs.finished_at) as ended_at,
        arg_min({'blame': blame, 'cause': cause}, (-n_alike, cause)) as main,
        count(*) as n_trials,
        max(runs.n_trials) as n_ended,
        count(distinct task_id) as n_tasks,
        commonest_first(cause) as causes,
        min(runs.run) as runs
    from untimed_losses
    inner join runs using (run_id)
    group by grp, run_id
    having count(*) / n_ended >= getvariable('invalid_threshold')
)

select
    unnest(grp),
    started_at,
    ended_at,
    epoch(ended_at) - epoch(started_at) as duration_s,
    main.blame,
    main.cause,
    n_trials,
    n_ended,
    n_tasks,
    causes,
    runs,
    is_timed
from (select *, true as is_timed from bursts union all by name select *, false as is_timed from untimed_bursts)
where n_trials >= getvariable('min_trials')
order by started_at, grp, ended_at, runs, n_trials, causes;
