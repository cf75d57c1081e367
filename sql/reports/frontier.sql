-- Which systems give the most success for the money?
-- One row per group, cheapest first. `is_pareto` is true if no peer is as cheap and as good, and better in one; it is
-- null for a group that `left_out` gives a reason for. Cost per trial is over the trials that the policy keeps and
-- whose cost is known, weighted as the success rate is. A group needs cost for `--min-known-share` of those trials.
--: group = "How good is each system?"
--: by = ["benchmark", "system"]
--: options = { min_known_share = 0.5 }
with task_costs as (
    select grp, count(*) as n_kept, count(cost_usd) as n_costed, sum(cost_usd) as spent
    from cohort
    where not is_excluded
    group by grp, benchmark, task_id
),

group_costs as (
    select grp, sum(n_costed) / sum(n_kept) as cost_known_share, dollars(weighted_rate(spent, n_costed)) as mean_cost
    from task_costs
    group by grp
),

points as (
    select
        *,
        case
            when success_rate is null then 'nothing is scorable'
            when not has_score then 'most trials gave no result'
            when is_baseline then 'a scripted baseline'
            when mean_cost is null or cost_known_share < getvariable('min_known_share') then 'cost mostly unknown'
            when has_few_tasks then 'covers few of the tasks'
        end as left_out
    from rates
    inner join (select grp, peers, status, has_score, is_baseline, has_few_tasks from validity) using (grp)
    left join group_costs using (grp)
    where n_trials > 0
),

beaten as (
    select point.grp, true as is_beaten
    from points as point
    semi join points as rival
        on rival.peers = point.peers
        and rival.left_out is null
        and rival.mean_cost <= point.mean_cost
        and round(rival.success_rate, 12) >= round(point.success_rate, 12)
        and (rival.mean_cost < point.mean_cost or round(rival.success_rate, 12) > round(point.success_rate, 12))
)

select
    unnest(grp),
    case when left_out is null then is_beaten is null end as is_pareto,
    success_rate,
    ci_low,
    ci_high,
    case when cost_known_share >= getvariable('min_known_share') then mean_cost end as cost_per_trial_usd,
    cost_known_share,
    as_run_rate,
    n_trials,
    n_excluded,
    status,
    has_score,
    left_out,
    getvariable('policy') as policy,
    getvariable('weight') as weight
from points
left join beaten using (grp)
order by peers, left_out is not null, cost_per_trial_usd, round(success_rate, 12) desc, grp;
