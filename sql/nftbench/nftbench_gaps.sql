-- What is missing that NFTBench's metrics need? One row, with a count for each kind of gap.
create or replace view nftbench_gaps as
with counts as (
    select count(*) as n_episodes, count(*) filter (task.has_oracle is not true) as n_unlisted
    from nftbench_episodes
),

damage as (
    select
        count(*) filter (reason = 'unreadable') as n_unreadable,
        count(*) filter (reason is null and contains(usage_repairs, 'damaged_transcript')) as n_damaged
    from derived_resolved
    where source = 'nftbench'
),

rival_banks as (
    select count(*) as n_disputed
    from (
        select task
        from fact_tasks
        semi join (select load_id from derived_live_loads where source = 'nftbench') using (load_id)
        group by task
        having min(details) <> max(details)
    )
)

select n_episodes, n_unlisted, n_unreadable, n_damaged, n_disputed
from counts, damage, rival_banks;
