-- Which systems record no model, so that several models may be pooled in them?
-- One row per system. `n_parts` is the number of folders in `parent` that it pools.
create or replace view modelless_systems as
with systems as (
    select system, sum(n_trials)::bigint as n_trials, list(distinct benchmark order by benchmark) as benchmarks
    from system_places
    where model is null and system = coalesce(agent, 'unnamed')
    group by system
),

-- The highest folder whose subfolders would name the system: they hold nothing else, and are not its separate runs.
own_folders as (
    select system, arg_min(parent, depth) as parent, arg_min(n_folders, depth) as n_folders
    from (
        select system, depth, min(parent) as parent, count(distinct folder) as n_folders
        from system_folders
        inner join (select system, sum(n_trials) as n_system_trials from system_places group by system) using (system)
        where is_gathered
        group by system, depth, n_system_trials
        having
            count(distinct parent) = 1
            and sum(n_trials) = n_system_trials
            and bool_and(is_pure and n_siblings > 1 and 2 * n_pure_siblings > n_siblings)
            and (count(distinct folder) = 1 or count(distinct folder) filter (is_run) < 2)
    )
    group by system
)

select if(len(benchmarks) = 1, benchmarks[1], null) as benchmark, system as subject, n_trials, n_folders as n_parts, parent
from systems
left join own_folders using (system)
where system not in (select unnest(names) from split_systems);
