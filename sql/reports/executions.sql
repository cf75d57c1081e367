-- How did the recorded executions of Python code end?
-- One row per outcome and group of trials, then per outcome and file of records. Records belong to no trial, so their
-- `--by` columns are null and `--where` leaves them out. `--rules reflexion` gives that evaluator's answers, and
-- `n_disputed` counts the executions to which the other rule set gives another outcome.
--: group = "What did the agent do?"
--: by = ["benchmark", "system"]
--: options = { rules = "default" }
--: choices = { rules = ["default", "reflexion"] }
with answers as (
    select
        cohort.grp,
        execution.path as file,
        execution.outcome <> execution.reflexion_outcome as is_disputed,
        unnest(
            case getvariable('rules')
                when 'reflexion' then {
                    outcome: execution.reflexion_outcome,
                    outcome_group: execution.reflexion_outcome_group,
                    response: execution.reflexion_response,
                    assertions_passed: execution.reflexion_assertions_passed
                }
                else {
                    outcome: execution.outcome,
                    outcome_group: execution.outcome_group,
                    response: execution.response,
                    assertions_passed: execution.assertions_passed
                }
            end
        )
    from derived_executions as execution
    left join cohort on cohort.copy_id = execution.copy_id
    where
        (cohort.copy_id is not null and execution.actor = 'agent')
        or (execution.copy_id is null and not getvariable('has_where'))
),

outcomes as (
    select
        grp,
        file,
        outcome,
        outcome_group,
        response,
        count(*) as n_executions,
        count(*) / sum(count(*)) over (partition by grp, file) as share,
        count(*) filter (assertions_passed) as n_assertions_passed,
        count(*) filter (is_disputed) as n_disputed
    from answers
    group by grp, file, outcome, outcome_group, response
)

select
    unnest(grp),
    outcomes.* exclude (grp),
    getvariable('rules') as rules
from outcomes
order by outcomes.file nulls first, grp, n_executions desc, outcomes.outcome;
