-- Can each system's score be trusted, after its reruns? With `--by run`, can each run's?
-- One row per group, worst first. A task launched with 5 attempts needs 5 trials that were not lost. `n_due` is how many
-- trials the group needs, and `n_owed` how many of those are still missing after any reruns; `owed_share` is their
-- ratio. `lost_share` is the lost trials over the finished ones, rerun or not. No policy makes an invalid score valid.
-- `--threshold` overrides `invalid_threshold` in evalsift.toml.
--: group = "Can the scores be trusted?"
--: takes = ["where", "policy"]
--: options = { threshold = "" }
select
    unnest(grp),
    status,
    group_scores as reasons,  -- analyze/reasons.py puts the row into words
    n_trials,
    n_lost,
    n_unfinished,
    n_not_found,
    n_unknown,
    n_needed as n_due,
    n_still_missing as n_owed,
    missing_share as owed_share,
    n_lost / nullif(n_trials, 0) as lost_share,
    unknown_share,
    n_tested_tasks as n_tasks,
    n_benchmark_tasks,
    $invalid_threshold as threshold
from group_scores
where policy = $policy
order by list_position(['invalid', 'unfinished', 'suspect', 'partial', 'valid', 'baseline'], status), grp
