-- Which trials of each side were lost in a way that a change to the agent itself could cause, or died on an import?
-- One row per group. `n_up` tasks have such a loss for B alone, and `n_down` for A alone. A fault is a bug or a bad setting.
with losses as (
    select
        grp,
        side_place = 2 as is_b,
        hash(benchmark, task_id) as task,
        concat_ws(': ', cause, error_type, error_message) as error,
        cause in ('invalid_request', 'model_unavailable') or regexp_matches(
            error,
            '\b(ModuleNotFound|Import|Syntax|Indentation|Name|UnboundLocal|Attribute|Type|Key|Reference)Error\b'
            || '|No module named|Cannot find (module|package)|command not found|Failed to import'
        ) as is_fault,
        is_fault and bool_and(is_b) over (partition by grp, cause, error_type, is_fault) as is_new
    from counted_trials($policy)
    inner join sides using (copy_id)
    where coalesce(phase, '') not in ('environment_setup', 'verifier') and (
        is_lost and cause in ('agent_setup', 'harness_crash', 'invalid_request', 'model_unavailable', 'oom', 'disk_full')
        or cause is not null and error_type in ('ModuleNotFoundError', 'ImportError')
        or cause = 'agent_crash' and reward is null and error_type in ('SyntaxError', 'IndentationError')
            and contains(error_message, '.py, line')
        -- In a message, the error must come last, but for the stack that Node prints after it.
        or cause is not null and regexp_matches(
            error_message,
            '(No module named|ImportError|Cannot find (module|package)).*'
            || '(\s+(at |- |(?i:require ?stack)|code:|Node\.js|[\]}'']).*)*\s*$'
        )
    )
)

select
    unnest(grp),
    count(*) filter (not is_b) as n_own_a,
    count(*) filter (is_b) as n_own_b,
    count(distinct task) - count(distinct task) filter (not is_b) as n_up,
    count(distinct task) - count(distinct task) filter (is_b) as n_down,
    count(*) filter (is_new) as n_new_faults,
    arg_max(error[:250], (is_new, is_b, error)) as example
from losses
group by grp
