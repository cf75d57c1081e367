-- When were trials lost, or left unanswered by the model, in bursts, and why?
-- One row per burst: at least `--min-trials` such trials that make up half of all that ended meanwhile. A burst is over
-- after `--gap-minutes` without one, or once more than three other trials end in a row; or more than one, where
-- it would else be too sparse. `--by benchmark` pools systems. Losses with no time make one burst of their run, with
-- `is_timed` false and the run's times, if they would invalidate it.
--: group = "What went wrong, and what should be run again?"
--: takes = ["where"]
--: options = { min_trials = 3, gap_minutes = 30.0 }
with losses as (
    select
        grp, run_id, run, task_id, blame, cause,
        coalesce(started_at, finished_at) as began_at,
        coalesce(finished_at, started_at) as ended_at,
        ended_at is not null as is_timed,
        row_number() over (partition by grp order by ended_at, copy_id) as place
    from selected
    where is_counted
    qualify is_lost or cause = 'no_model_response'
),

gaps as (
    select
        *,
        place - lag(place) over in_order > reach
            or epoch(began_at) - epoch(lag(ended_at) over in_order) > 60 * $gap_minutes as is_new_burst
    from losses, unnest([4, 2]) as reaches (reach)
    window in_order as (partition by grp, reach order by place)
),

numbered as (
    select *, if(is_timed, (count(*) filter (is_new_burst) over (partition by grp, reach order by place))::varchar, run_id) as burst
    from gaps
),

bursts as (
    select
        grp,
        is_timed,
        reach,
        min(place) as first_place,
        max(place) as last_place,
        min(coalesce(loss.ended_at, runs.started_at)) as started_at,
        max(coalesce(loss.ended_at, runs.finished_at)) as ended_at,
        arg_min({'blame': blame, 'cause': cause}, (-n_alike, cause)) as main,
        count(*) as n_trials,
        if(is_timed, max(place) - min(place) + 1, max(runs.n_trials)) as n_ended,
        count(distinct task_id) as n_tasks,
        commonest_first(cause) as causes,
        shortened(list(distinct loss.run order by loss.run), 3) as runs
    from (select *, count(*) over (partition by grp, reach, is_timed, burst, cause) as n_alike from numbered) as loss
    inner join runs using (run_id)
    group by grp, reach, is_timed, burst
    having count(*) >= $min_trials and count(*) / n_ended >= if(is_timed, 0.5, $invalid_threshold)
)

select
    unnest(grp),
    started_at,
    ended_at,
    epoch(ended_at) - epoch(started_at) as duration_s,
    unnest(main),
    n_trials,
    n_ended,
    n_tasks,
    causes,
    runs,
    is_timed
from bursts as burst
where not exists (
    from bursts as wider
    where wider.grp = burst.grp and wider.reach > burst.reach and burst.first_place between wider.first_place and wider.last_place
)
order by started_at, grp, ended_at, runs, n_trials, causes
