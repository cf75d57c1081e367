-- Which copies stand for an attempt that another trial records better?
-- One row per such copy. An attempt that was graded several times counts once, with its latest reward; if no grading
-- gave one, the trial that made the attempt counts, since it has the error.
create or replace view replaced_copies as
with recursive regrades as materialized (
    select distinct trial_id, regrade_of
    from fact_trials
    where regrade_of <> trial_id and load_id in (select load_id from loads where is_live)
),

-- A regrade can itself be graded again.
gradings (trial_id, attempt_id) as (
    select regrade_of, regrade_of from regrades where regrade_of not in (select trial_id from regrades)
    union
    select regrades.trial_id, gradings.attempt_id
    from gradings
    inner join regrades on regrades.regrade_of = gradings.trial_id
),

-- An early copy of a run, or a copy of its plan alone, lists as never started the trials that a later copy holds.
unstarted as materialized (
    select copy_id, run_id, load_id
    from fact_trials
    where status = 'never_attempted' and source in ('harbor', 'terminal-bench-1')
),

latest_plans as (
    select load_id
    from fact_runs
    left join (select load_id, count(*) as n_unstarted from unstarted group by load_id) using (load_id)
    where run_id in (select run_id from unstarted) and load_id in (select load_id from loads where is_live)
    qualify row_number() over (partition by run_id order by n_unstarted nulls first, length(path), path) = 1
)

select copy_id
from fact_trials
inner join gradings using (trial_id)
qualify trial_id <> first_value(trial_id) over (
    partition by attempt_id
    order by reward is null, (trial_id = attempt_id) = (reward is not null), finished_at desc nulls last, trial_id
)
union all
select copy_id from unstarted anti join latest_plans using (load_id)
union all
-- A trajectory that was copied out of its trial has no id, and would be billed again.
select loose.copy_id
from fact_trials as loose
semi join (from fact_trials where source = 'harbor' and status = 'finished') as whole
    using (agent, model, n_messages, n_tool_calls, input_tokens, output_tokens)
where loose.source = 'harbor' and loose.status = 'unfinished' and loose.trial_name is null and loose.output_tokens > 0
union all
select copy_id from fact_trials semi join copied_files using (load_id);
