-- Which messages lie behind the failures whose blame is unknown?
-- One row per normalised message, largest first, with a trial to `explain`. Numbers, ids, paths and the task's name
-- are replaced, so that one rule can clear a whole row. `share_of_unknown` is over the group's unknown failures.
--: group = "What went wrong, and what should be run again?"
--: by = []
with unknown_failures as (
    select
        grp,
        cause,
        error_type,
        trial_id,
        benchmark,
        system,
        task_id,
        case
            when cause = 'tests_not_run' then evidence
            when error_type is not null or error_message is not null then error_message
            when cause = 'unrecognized' then evidence
        end as text
    from cohort
    where blame = 'unknown'
),

groups as (
    select
        grp,
        cause,
        error_type,
        normalised_message(text, task_id) as message,
        count(*) as n_trials,
        count(distinct system) as n_systems,
        count(distinct (benchmark, task_id)) as n_tasks,
        min(trial_id) as example_trial_id
    from unknown_failures
    group by all
)

select
    unnest(grp),
    n_trials,
    n_trials / sum(n_trials) over (partition by grp) as share_of_unknown,
    cause,
    error_type,
    message,
    n_systems,
    n_tasks,
    example_trial_id
from groups
order by grp, n_trials desc, cause, error_type, message;
