-- How often does each group succeed on the tasks of each label?
-- One row per group and value of the attribute, as `leaderboard` scores it. A null gathers the tasks that have none, and
-- a group none of whose tasks has one has no row.
--: group = "How do results differ by kind of task?"
--: also_by = ["label"]
--: options = { cluster = "" }
--: [variants.tiers]
--: summary = "How often does each group succeed on the tasks of each tier?"
--: also_by = ["tier"]
--: [variants.tier-labels]
--: summary = "How often does each group succeed on each label within each tier?"
--: also_by = ["tier", "label"]
select
    unnest(grp),
    n_trials,
    n_excluded,
    n_tasks,
    n_passed,
    success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    mean_reward,
    mean_reward_ci_low,
    mean_reward_ci_high,
    as_run_mean_reward,
    ranked_by,
    is_lower_better,
    -- A part has no score to quote unless the whole has.
    sum(n_results) over whole >= greatest(sum(n_without_result) over whole, 1) and sum(n_tasks) over whole > 0 as has_score,
    policy,
    $weight as weight
from group_scores
where policy = $policy
window whole as (partition by {by})
qualify n_trials > 0 and count(coalesce(to_json(grp) ->> 'tier', to_json(grp) ->> 'label')) over whole > 0
order by {by}, tier_order(to_json(grp) ->> 'tier'), grp
