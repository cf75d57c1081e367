-- Where do two rule sets disagree about the same failures?
-- One row per pair of verdicts. `--a` and `--b` each name a built-in set or a rule file. By default `a` is `default`,
-- and `b` is the set in force, or if that is `default` too, `deepagents`.
-- `change` says what going from `a` to `b` does to these trials under `exclude-infra`: nothing, where you overrode them.
--: group = "What went wrong, and what should be run again?"
--: takes = ["where"]
--: by = []
--: options = { a = "", b = "" }
select
    unnest(grp),
    a.rule_set as rule_set_a,
    a.blame as blame_a,
    a.cause as cause_a,
    b.rule_set as rule_set_b,
    b.blame as blame_b,
    b.cause as cause_b,
    count(*) as n_trials,
    count(*) / sum(count(*)) over (partition by grp) as share_of_failures,
    case
        when a.is_lost = b.is_lost or selected.decided_by in ('override', 'judge') then 'none'
        when b.is_lost then 'now excluded'
        else 'now scored'
    end as change,
    min(trial_id) as example_trial_id
from selected
inner join verdicts_a as a using (copy_id)
inner join verdicts_b as b using (copy_id)
where is_counted
group by grp, a.rule_set, a.blame, a.cause, b.rule_set, b.blame, b.cause, change
order by grp, n_trials desc, blame_a, cause_a, blame_b, cause_b, change
