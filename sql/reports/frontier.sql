-- Which systems give the most success for the money?
-- One row per group, cheapest first. `is_pareto` is true if no peer is as cheap and as good, and better in one; it is
-- null for a group that `left_out` gives a reason for. Cost per trial is over the trials that the policy keeps and
-- whose cost is known, weighted as the success rate is. A group needs a cost for every task and half of those trials,
-- or with `--min-known-share`, for just that share of the trials. It is left out if its score is invalid or unfinished, if the usage
-- of a tenth of them is only a lower bound, or if it lacks tasks and its own cost its peers a tenth less than all do.
--: group = "How good is each system?"
--: options = { min_known_share = "", cluster = "", prices = "" }
with points as (
    select
        *,
        nullif($min_known_share, '')::double as least_share,
        (scored_cost_known_share > 0 and scored_cost_known_share >= coalesce(least_share, 0.5)) is true as is_cost_known,
        least_share is null and n_uncosted_tasks > 0 as lacks_tasks,
        case
            when ranked_score is null then 'nothing is scorable'
            when not has_score then 'most trials gave no result'
            when not has_direction then 'lower is better on only some benchmarks'
            when is_baseline then 'a scripted baseline'
            when status = 'invalid' then 'the score is invalid'
            when status = 'unfinished' then 'the run has not finished'
            when not is_cost_known then 'cost mostly unknown'
            when lacks_tasks then 'some tasks have no cost'
            when partial_usage_share >= 0.1 then 'cost is only a lower bound'
            when has_few_tasks then 'covers few of the tasks'
            when least_share is null and relative_task_price < 0.9 then 'covers only the cheaper tasks'
        end as left_out
    from group_scores
    inner join trial_costs using (grp)
    where policy = $policy
)

select
    unnest(grp),
    case when left_out is null then not exists (
        from points as rival
        where
            rival.peers = point.peers and rival.left_out is null
            and rival.cost_per_trial_usd <= point.cost_per_trial_usd and rival.best_first <= point.best_first
            and (rival.cost_per_trial_usd < point.cost_per_trial_usd or rival.best_first < point.best_first)
    ) end as is_pareto,
    success_rate,
    ci_low,
    ci_high,
    if(is_cost_known and not lacks_tasks, cost_per_trial_usd, null) as cost_per_trial_usd,
    cost_source,
    cost_known_share,
    scored_cost_known_share,
    partial_usage_share,
    n_uncosted_tasks,
    as_run_rate,
    mean_reward,
    mean_reward_ci_low,
    mean_reward_ci_high,
    as_run_mean_reward,
    ranked_by,
    is_lower_better,
    n_trials,
    n_excluded,
    status,
    has_score,
    left_out,
    policy,
    $weight as weight
from points as point
order by peers, left_out is not null, cost_per_trial_usd, best_first, grp
