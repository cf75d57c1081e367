-- Where do two rule sets disagree about the same failures?
-- One row per pair of verdicts. `--a` and `--b` each name a built-in set or a rule file. By default `a` is `default`,
-- and `b` is the set in force, else the other one that was used on this store, else `deepagents`.
-- `change` says what going from `a` to `b` does to these trials under `exclude-infra`.
--: group = "What went wrong, and what should be run again?"
--: by = []
--: options = { a = "", b = "" }
with pairs as (
    select
        cohort.grp,
        a.blame as blame_a,
        a.cause as cause_a,
        b.blame as blame_b,
        b.cause as cause_b,
        count(*) as n_trials,
        min(cohort.trial_id) as example_trial_id
    from cohort
    inner join compared_verdicts as a on a.copy_id = cohort.copy_id and a.rule_set = getvariable('rule_set_a')
    inner join compared_verdicts as b on b.copy_id = cohort.copy_id and b.rule_set = getvariable('rule_set_b')
    group by all
)

select
    unnest(grp),
    getvariable('rule_set_a') as rule_set_a,
    blame_a,
    cause_a,
    getvariable('rule_set_b') as rule_set_b,
    blame_b,
    cause_b,
    n_trials,
    n_trials / sum(n_trials) over (partition by grp) as share_of_failures,
    case
        when is_lost(blame_a) = is_lost(blame_b) then 'none'
        when is_lost(blame_b) then 'now excluded'
        else 'now scored'
    end as change,
    example_trial_id
from pairs
order by grp, n_trials desc, blame_a, cause_a, blame_b, cause_b;
