-- What does one trial cost each group? The `cost` and `frontier` reports both take it from here.
-- One row per group. `cost_per_trial_usd` is over the trials that the policy keeps and whose cost is known, weighted as
-- the score is, so that trials lost before they spent anything do not make a system look cheap.
create or replace view trial_costs as
with task_costs as (
    select
        grp,
        count(*) as n_trials,
        count(cost_usd) as n_costed,
        count(*) filter (not is_excluded) as n_scored,
        count(cost_usd) filter (not is_excluded) as n_scored_costed,
        count(cost_usd) filter (not is_excluded and is_partial_usage(usage_repairs)) as n_partly_costed,
        sum(cost_usd) filter (not is_excluded) as spent
    from cohort
    group by grp, benchmark, task_id
)

select
    grp,
    dollars(weighted_rate(spent, n_scored_costed)) as cost_per_trial_usd,
    sum(n_costed) / sum(n_trials) as cost_known_share,
    sum(n_scored_costed) / nullif(sum(n_scored), 0) as scored_cost_known_share,
    sum(n_partly_costed) / nullif(sum(n_scored_costed), 0) as partial_usage_share
from task_costs
group by grp;
