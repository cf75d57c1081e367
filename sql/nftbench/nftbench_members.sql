-- Which episodes does each block of NFTBench's summary cover?
-- One row per block and episode. A block is a run or a configuration, and all, the signing or the other tasks of it.
-- The blocks `all_tasks` and `non_signing` always exist: an empty one has a single row, with a null `copy_id`.
create or replace view nftbench_members as
with members as (
    select {'scope': scope, 'name': case scope when 'runs' then run else config end, 'tasks': subset} as block, episode.*
    from nftbench_episodes as episode
    cross join unnest(['runs', 'pooled']) as scopes (scope)
    cross join unnest(['all_tasks', case when signing then 'signing' else 'non_signing' end]) as subsets (subset)
),

blocks as (
    select {'scope': 'runs', 'name': run, 'tasks': unnest(['all_tasks', 'non_signing'])} as block from nftbench_runs
    union
    select {'scope': block.scope, 'name': block.name, 'tasks': unnest([block.tasks, 'non_signing'])} from members
)

select *
from blocks
left join members using (block);
