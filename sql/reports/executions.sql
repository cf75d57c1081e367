-- How did the recorded executions of Python code end?
-- One row per outcome and group of trials, then per outcome and file of records. Records belong to no trial, so their
-- `--by` columns are null and `--where` leaves them out. `--rules reflexion` gives that evaluator's answers, and
-- `n_disputed` counts the executions to which the other rule set gives another outcome.
--: group = "What did the agent do?"
--: takes = ["where"]
--: options = { rules = "default" }
--: choices = { rules = ["default", "reflexion"] }
with answers as (
    select
        grp,
        execution.path as file,
        if($rules = 'reflexion', reflexion_outcome, outcome) as outcome,
        if($rules = 'reflexion', reflexion_outcome_group, outcome_group) as outcome_group,
        if($rules = 'reflexion', reflexion_response, response) as response,
        if($rules = 'reflexion', reflexion_assertions_passed, assertions_passed) as assertions_passed,
        execution.outcome <> reflexion_outcome as is_disputed
    from derived_executions as execution
    left join (select grp, copy_id, is_counted from selected) using (copy_id)
    where is_counted and actor = 'agent' or copy_id is null and not $has_where
)

select
    unnest(grp),
    file,
    outcome,
    outcome_group,
    response,
    count(*) as n_executions,
    count(*) / sum(count(*)) over (partition by grp, file) as share,
    count(*) filter (assertions_passed) as n_assertions_passed,
    count(*) filter (is_disputed) as n_disputed,
    $rules as rules
from answers
group by grp, file, outcome, outcome_group, response
order by answers.file nulls first, grp, n_executions desc, answers.outcome
