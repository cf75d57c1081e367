-- How does each model do across agents, and each agent across models?
-- One row per group, model and agent, scored on just the tasks that all of them were scored on. `behind_best_agent` is
-- the gap to the best of the `n_agents` with that model, and `behind_best_model` that to the best of the `n_models`
-- with that agent. A pairing that covers few of the tasks is left out. `compare` tests a gap.
--: group = "How good is each system?"
--: by = ["benchmark"]
--: also_by = ["model", "agent"]
--: options = { cluster = "" }
select
    unnest(grp),
    status,
    n_trials,
    n_excluded,
    n_tasks,
    success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    mean_reward,
    mean_reward_ci_low,
    mean_reward_ci_high,
    as_run_mean_reward,
    count(*) over same_model as n_agents,
    if(n_agents > 1, best_first - min(best_first) over same_model, null) as behind_best_agent,
    count(*) over same_agent as n_models,
    if(n_models > 1, best_first - min(best_first) over same_agent, null) as behind_best_model,
    ranked_by,
    is_lower_better,
    has_score,
    policy,
    $weight as weight
from group_scores
where policy = $policy and is_ranked and coverage = 1
window same_model as (partition by {by}, grp.model), same_agent as (partition by {by}, grp.agent)
qualify count(*) over (partition by {by}) > 1
order by {by}, min(best_first) over (partition by {by}, grp.model), grp.model, best_first, grp.agent
