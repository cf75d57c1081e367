-- Which runs make up each NFTBench configuration, and did each seed cover the full task set?
-- One row per configuration that has an episode. As upstream, a seed with extra tasks is not complete, and a tier that
-- was never run is not missed. `full_run` is null where no bank says what the full set is.
create or replace view nftbench_configs as
with episodes as (
    select config, model, tier, seed, run, instance_id, task.in_full_run from nftbench_episodes
),

full_runs as (
    select tier, count(distinct task_id) filter (entry.in_full_run) as full_run
    from nftbench_bank
    group by tier
    having count(entry.in_full_run) > 0
),

seed_counts as (
    select config, tier, seed, count(distinct instance_id) as n_tasks, bool_and(in_full_run is true) as has_no_extra
    from episodes
    group by all
),

stops as (
    select config, tier, sum(len(budget_stopped)) as n_stopped from nftbench_runs group by all
),

tier_coverage as (
    select
        config,
        tier,
        {
            'full_run': full_run,
            'by_seed': map(list(seed), list(n_tasks)),
            'budget_stopped': n_stopped,
            'complete': bool_and(has_no_extra and n_tasks is not distinct from full_run)
        } as figures
    from seed_counts
    left join full_runs using (tier)
    left join stops using (config, tier)
    group by config, tier, full_run, n_stopped
),

config_coverage as (
    select config, map(list(tier), list(figures)) as coverage, bool_and(figures.complete) as complete
    from tier_coverage
    group by config
),

config_parts as (
    select
        config,
        list_sort(list(distinct tier)) as tiers,
        list_sort(list(distinct seed)) as seeds,
        list_sort(list(distinct model)) as models,
        list_sort(list(distinct run)) as runs,
        arg_min(model, run) as first_model
    from episodes
    group by config
)

select config, tiers, seeds, models, runs, first_model as model, coverage, complete
from config_parts
inner join config_coverage using (config);
