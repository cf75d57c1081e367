-- Which copies stand for an attempt that another trial records better?
-- One row per such copy.
with recursive live_trials as not materialized (
    from stored_trials where load_id in (select load_id from loads where is_live)
),

regrades as materialized (
    select distinct trial_id, regrade_of from live_trials where regrade_of <> trial_id
),

-- A regrade can itself be graded again.
gradings (trial_id, attempt_id) as (
    select regrade_of, regrade_of from regrades where regrade_of not in (select trial_id from regrades)
    union
    select regrades.trial_id, gradings.attempt_id
    from gradings
    inner join regrades on regrades.regrade_of = gradings.trial_id
),

-- The latest reward counts. If no grading gave one, the trial that made the attempt does, since it has the error.
earlier_gradings as (
    select copy_id
    from fact_trials
    inner join gradings using (trial_id)
    qualify trial_id <> first_value(trial_id) over (
        partition by attempt_id
        order by reward is null, (trial_id = attempt_id) = (reward is not null), finished_at desc nulls last, trial_id
    )
),

unstarted as materialized (
    select copy_id, run_id, load_id from fact_trials where status = 'never_attempted' and slot_id is null
),

-- An early copy of a run, or a copy of its plan alone, lists as never started the trials that a later copy holds.
earlier_plans as (
    select load_id, run_id
    from fact_runs
    left join (select load_id, count(*) as n_unstarted from unstarted group by load_id) using (load_id)
    where run_id in (select run_id from unstarted) and load_id in (select load_id from loads where is_live)
    qualify row_number() over (partition by run_id order by n_unstarted nulls first, length(path), path) > 1
),

-- A transcript that was copied out of its trial has no id, and would be billed again.
loose_transcripts as (
    select copy_id
    from fact_trials as loose
    semi join (from fact_trials where status = 'finished') as whole
        using (source, agent, model, n_messages, n_tool_calls, input_tokens, output_tokens)
    where loose.status = 'unfinished' and loose.trial_name is null and loose.output_tokens > 0
),

-- A harness can merge a grader's report into its own records, and the report may then be kept anywhere.
verdict_lists as materialized (
    select
        load_id,
        min(run_id) as run_id,
        min(model) as model,
        count(agent) + count(row_digest) + count(n_messages) = 0 as is_report,
        count(agent) > 0 and count(row_digest) > 0 as is_records,
        list(task) as tasks,
        list(task order by task) filter (reward = 1) as passed
    from live_trials
    where status = 'finished' and (row_digest is not null or slot_id is not null)
        and exists (from fact_trials where slot_id is not null)  -- as in any report
    group by load_id
),

merged_reports as (
    select report.load_id
    from verdict_lists as report
    inner join verdict_lists as records using (passed)
    where
        report.is_report and records.is_records and report.run_id <> records.run_id
        and list_has_all(records.tasks, report.tasks)
        -- On a few tasks, two systems can pass the same ones.
        and (contains(report.model, records.model) or least(len(passed), len(report.tasks) - len(passed)) >= 10)
)

select copy_id from earlier_gradings
union
select copy_id from unstarted semi join earlier_plans using (load_id, run_id)
union
select copy_id from loose_transcripts
union
select copy_id from fact_trials semi join merged_reports using (load_id)
