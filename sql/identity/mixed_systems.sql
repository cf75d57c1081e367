-- Which systems pool trials that were set up differently?
-- One row per benchmark and system. `differing` names the columns that differ, and `examples` the options within them.
create or replace view mixed_systems as
with systems as (
    select
        benchmark,
        system,
        sum(n_trials)::bigint as n_trials,
        [
            _column.name
            for _column in [
                {'name': 'agent_version', 'n': count(distinct agent_version)},
                {'name': 'provider', 'n': count(distinct lower(provider))},
                {'name': 'served_models', 'n': len(list_distinct(flatten(list(string_split(served_models, ',')))))},
                {'name': 'settings', 'n': count(distinct coalesce(settings, ''))},
                {'name': 'limits', 'n': count(distinct coalesce(limits, ''))}
            ]
            if _column.n > 1
        ] as differing
    from system_places
    group by benchmark, system
),

differing_options as (
    select benchmark, system, list(key order by key) as keys
    from (
        select benchmark, system, entry.key
        from (
            select
                *,
                unnest(list_concat(
                    map_entries(from_json(settings, '"map(varchar, varchar)"')),
                    map_entries(from_json(limits, '"map(varchar, varchar)"'))
                )) as entry
            from (
                select *, count(*) over (partition by benchmark, system) as n_set_ups
                from (select distinct benchmark, system, settings, limits from system_places)
            )
        )
        group by benchmark, system, entry.key, n_set_ups
        having count(distinct entry.value) > 1 or count(entry.value) < n_set_ups
    )
    group by benchmark, system
),

-- The highest folder whose subfolders, short of single runs, each hold one set-up of the system.
parting_folders as (
    select benchmark, system, arg_min(parent, depth) as parent
    from (
        select benchmark, system, depth, min(parent) as parent
        from system_folders
        where is_gathered
        group by benchmark, system, depth
        having
            count(distinct folder) > 1
            and count(distinct folder) = count(distinct (folder, set_up))
            and bool_and(is_pure and not is_run)
    )
    group by benchmark, system
)

select benchmark, system as subject, n_trials, differing, shortened(keys, 4) as examples, parent
from systems
left join differing_options using (benchmark, system)
left join parting_folders using (benchmark, system)
where len(differing) > 0;
