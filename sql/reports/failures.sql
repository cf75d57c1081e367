-- Whose fault were the failures, and what caused them?
-- One row per group, blame and cause. `share_of_trials` is over all the group's trials, passes included.
--: group = "What went wrong, and what should be run again?"
--: takes = ["where", "policy"]
select
    unnest(grp),
    blame,
    cause,
    count(*) as n_trials,
    count(*) / sum(count(blame)) over (partition by grp) as share_of_failures,
    count(*) / sum(count(*)) over (partition by grp) as share_of_trials,
    count(*) filter (is_excluded) as n_excluded,
    count(*) filter (evidence_level = 'none') as n_unchecked,
    $policy as policy
from counted_trials($policy)
group by grp, blame, cause
qualify blame is not null
order by grp, n_trials desc, blame, cause
