-- What does a person need to see to say whose fault each drawn failure was?
-- One row per failure in `audit_draw`. The evidence is chosen without regard to the rules, so that it leads nobody.
create or replace view audit_sheet as
with log_ends as (
    select
        copy_id,
        case
            when channel in ('verifier_output', 'score_reason') then 'grader_output'
            when channel in ('agent_log', 'raw_trajectory') then 'agent_log'
            else 'harness_log'
        end as kind,
        string_agg(concat('[', concat_ws(' ', channel, name), '] ', clipped(text, 3000)), chr(10) order by channel, name, text)
            as text
    from fact_signals
    semi join audit_draw using (copy_id)
    group by copy_id, kind
),

logs as (
    select
        copy_id,
        any_value(clipped(text, 6000)) filter (kind = 'grader_output') as grader_output,
        any_value(clipped(text, 6000)) filter (kind = 'agent_log') as agent_log,
        any_value(clipped(text, 6000)) filter (kind = 'harness_log') as harness_log
    from log_ends
    group by copy_id
),

explanations as (
    select copy_id, clipped(string_agg(explanation, chr(10) order by scorer, explanation), 3000) as explanation
    from fact_scores
    semi join audit_draw using (copy_id)
    group by copy_id
),

replies as (
    select copy_id, clipped(arg_max(text, seq), 2000) as last_reply
    from fact_messages
    semi join audit_draw using (copy_id)
    where role = 'assistant'
    group by copy_id
),

calls as (
    select
        copy_id,
        array_to_string(
            list_reverse(arg_max(concat(name, ' ', clipped(arguments, 400), chr(10), clipped(output, 800)), seq, 3)),
            chr(10) || chr(10)
        ) as last_tool_calls
    from fact_tool_calls
    semi join audit_draw using (copy_id)
    where actor = 'agent'
    group by copy_id
)

select
    trial_id as trial,
    null::varchar as blame,
    null::varchar as note,
    task_id as task,
    reward,
    nullif(clipped(concat_ws(': ', error_type, error_message), 2000), '') as error,
    phase,
    stop_reason,
    n_model_calls,
    n_tool_calls,
    round(agent_s, 1) as agent_s,
    n_tests,
    n_tests_passed,
    last_reply,
    last_tool_calls,
    coalesce(grader_output, explanation) as grader_output,
    agent_log,
    harness_log,
    path,
    cohort.blame as our_blame,
    cause as our_cause,
    evidence as our_evidence
from audit_draw
inner join cohort using (copy_id)
left join logs using (copy_id)
left join explanations using (copy_id)
left join replies using (copy_id)
left join calls using (copy_id)
order by place;
