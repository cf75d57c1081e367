-- Step 2 of a score: what does each group still lack, after any reruns?
-- One row per group. This goes by blame, so no policy can hide a broken run.
-- A task launched with 5 attempts needs 5 trials that were not lost. That is `n_needed`, and `n_still_missing` is how
-- many of those it lacks. Of these, `n_pending` may yet come, since their run has not ended.
-- A result is a trial that was not lost, and that has a reward or failed by the model's fault.
with ended_runs as (
    select run_id, status from run_copies where status <> 'unfinished' or error_type is not null
),

attempts as not materialized (
    select
        *,
        hash(grp, benchmark, task_id) as cell,
        is_counted and not is_lost as is_not_lost,
        is_counted and is_terminating as is_fatal,  -- its cause ends a whole run, as a spent quota does
        is_counted and coalesce(blame, 'model') = 'model' as is_answered,
        -- A task that a finished run passed over without an error was skipped on purpose.
        is_counted
            or reason <> 'never_attempted'
            or error_type is not null
            or run_id not in (select run_id from ended_runs where status = 'finished') as is_launched,
        reason in ('unfinished', 'never_attempted') and error_type is null and run_id not in (select run_id from ended_runs)
            as is_pending
    from selected
    where is_expected
),

-- A run that lost the task altogether sets the need only if every run did.
needs as (
    select cell, coalesce(max(n_launched) filter (is_tested), max(n_launched)) as n_needed
    from (
        select cell, count(*) filter (is_launched) as n_launched, bool_or(is_not_lost) as is_tested
        from attempts
        group by cell, run_id
    )
    group by cell
),

group_tasks as (
    select
        grp,
        peers,
        benchmark,
        task_id,
        n_needed,
        count(*) filter (is_not_lost) as n_not_lost,
        greatest(n_needed - n_not_lost, 0) as n_still_missing,
        least(count(*) filter (is_pending), n_still_missing) as n_pending,
        count(*) filter (is_counted and is_lost) as n_lost,
        count(*) filter (is_not_lost and reward is not null) as n_rewarded,
        count(*) filter (is_not_lost and (blame = 'model' or reward is not null)) as n_results,
        count(*) filter (is_counted and not has_pass_mark and reward is null and reward_category is not null)
            as n_categories,
        count(*) filter (is_counted and not has_pass_mark and is_infra_hit and blame is null) as n_hit_but_rewarded,
        count(*) filter (is_counted and is_doubtful) as n_doubtful,
        count(*) filter (is_counted and is_in_outage) as n_outage_trials,
        count(*) filter (is_not_lost and is_in_outage) as n_outage_not_lost,
        bool_and(is_scripted) as is_scripted,
        -- Without a time, a fatal failure cannot be shown to be over.
        max(coalesce(started_at, 'infinity')) filter (is_fatal) as fatal_started_at,
        max(finished_at) filter (is_fatal) as fatal_finished_at,
        max(started_at) filter (is_answered) as answer_started_at,
        max(finished_at) filter (is_answered) as answer_finished_at
    from attempts
    inner join needs using (cell)
    group by grp, peers, benchmark, task_id, n_needed
),

totals as (
    select
        grp,
        peers,
        list(distinct benchmark) as benchmarks,
        sum(columns('^n_(needed|still_missing|pending|not_lost|rewarded|results)$'))::bigint,
        sum(columns('^n_(categories|hit_but_rewarded|doubtful)$'))::bigint,
        count(*) filter (task.n_not_lost > 0) as n_tested_tasks,
        -- A loss that was rerun counts in neither of these.
        sum(least(n_outage_trials, n_outage_not_lost + task.n_still_missing))::bigint as n_in_outage,
        sum(task.n_not_lost - task.n_results + least(n_lost, task.n_still_missing))::bigint as n_without_result,
        bool_and(is_scripted) as is_baseline,
        -- Trials launched together start moments apart, so one shows a recovery only if it also ended after the error.
        coalesce(
            max(fatal_started_at) filter (task.n_still_missing > 0) >= coalesce(max(answer_started_at), '-infinity')
            or max(fatal_finished_at) filter (task.n_still_missing > 0) > max(answer_finished_at),
            false
        ) as is_terminated
    from group_tasks as task
    group by grp, peers
),

-- A benchmark's tasks are those that any of the peers was given.
-- Where benchmarks are pooled, a system is measured against all of them, and a run only against its own.
benchmark_sizes as (
    select grp, sum(size)::bigint as n_benchmark_tasks
    from (select peers, benchmark, count(distinct task_id) as size from group_tasks group by peers, benchmark)
    inner join totals using (peers)
    where list_contains(benchmarks, benchmark) or not list_has_any($dims::varchar[], ['run', 'run_id'])
    group by grp
),

group_runs as (
    select grp, benchmark, system, run_id, count(*) as n_copies from selected group by grp, benchmark, system, run_id
),

-- A trial that is counted in another run, or was retried, was still found.
run_shortfalls as (
    select
        run_id,
        count(*) as n_stored,
        n_planned - count(*) filter (reason = 'not_scored') as n_to_score,
        n_planned - count(distinct coalesce(slot_id, trial_name, trial_id)) as n_missing
    from (select {columns} from derived_resolved)  -- not the user's own, which could be called `n_planned`
    inner join (select run_id, n_planned from runs where n_trials < n_planned) using (run_id)
    group by run_id, n_planned
    having n_missing > 0
),

-- A planned trial that left no file has no task, so a run's plan says something only of a group with the whole run.
plans as (
    select
        grp,
        sum(n_missing)::bigint as n_not_found,
        sum(if(run_id in (select run_id from ended_runs), 0, n_missing))::bigint as n_not_started,
        max(n_to_score) as n_largest_plan
    from (select grp, run_id, sum(n_copies) as n_stored from group_runs group by grp, run_id)
    inner join run_shortfalls using (run_id, n_stored)
    group by grp
),

group_conflicts as (
    select grp, shortened(list(distinct message order by message), 3, '; ') as disputes
    from group_runs
    inner join conflicts using (benchmark, system, run_id)
    group by grp
)

select
    totals.* exclude (peers, n_needed, n_still_missing, n_pending),
    n_benchmark_tasks,
    disputes,
    coalesce(plans.n_not_found, 0) as n_not_found,
    least(
        greatest(n_largest_plan - greatest(totals.n_needed, n_not_lost + totals.n_still_missing), 0),
        coalesce(plans.n_not_found, 0)
    ) as n_still_not_found,
    totals.n_needed + n_still_not_found as n_needed,
    totals.n_still_missing + n_still_not_found as n_still_missing,
    totals.n_pending + least(n_still_not_found, coalesce(n_not_started, 0)) as n_pending,
    (totals.n_still_missing + n_still_not_found) / nullif(totals.n_needed + n_still_not_found, 0) as missing_share,
    n_results = 0 or n_without_result > n_results as lacks_results
from totals
inner join benchmark_sizes using (grp)
left join plans using (grp)
left join group_conflicts using (grp)
