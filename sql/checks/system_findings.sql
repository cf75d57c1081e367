-- Which systems look wrongly pooled, or wrongly split?
-- One row per finding. `parent` is a folder whose subfolders would name the systems rightly.
with set_ups as (
    select
        benchmark, system, base_system, run_id, agent, agent_version, model, provider, settings, limits, served_models,
        base_system in (concat_ws(' / ', agent, model), concat_ws(' / ', agent, recorded_model)) as is_named_by_model,
        hash(agent_version, provider, settings, limits) as set_up,
        count(*) as n_trials,
        min(load_id) as load_id
    from selected
    where is_counted and not is_scripted
    group by all
),

-- `folders` lead from the ingested path down to the run.
system_places as (
    select set_ups.*, root, run_path, string_split(nullif(path_below(root, run_path), ''), '/') as folders
    from set_ups
    left join derived_live_loads using (load_id)
),

holdings as (
    select
        benchmark, system, set_up, run_id, n_trials, depth,
        concat_ws('/', rtrim(root, '/'), nullif(array_to_string(folders[:depth - 1], '/'), '')) as parent,
        parent || '/' || folders[depth] as folder,
        depth = len(folders) as is_run
    from (select *, unnest(generate_series(1, len(folders))) as depth from system_places)
),

folder_contents as (
    select
        parent,
        folder,
        bool_or(is_run) as is_run,
        min(system) as first_system,
        min(system) = max(system) as is_pure,
        sum(n_trials)::bigint as n_folder_trials,
        count(*) over siblings as n_siblings,
        count_if(is_pure) over siblings as n_pure_siblings,
        min(first_system) over siblings <> max(first_system) over siblings as has_several_systems
    from holdings
    group by parent, folder
    window siblings as (partition by parent)
),

-- One row per set-up and folder on the way down to its run. A folder `is_pure` if it holds one system. A system
-- `is_gathered` at a depth if all of it has one parent there, and only then can the folders at that depth name it.
system_folders as (
    select
        holdings.* exclude (is_run),
        contents.* exclude (parent, folder),
        min(parent) over same_depth = max(parent) over same_depth as is_gathered
    from holdings
    inner join folder_contents as contents using (parent, folder)
    window same_depth as (partition by benchmark, system, depth)
),

options as (
    select benchmark, system, set_up, 'settings' as field, unnest(json_entries(settings), recursive := true)
    from system_places
    union
    select benchmark, system, set_up, 'limits', unnest(json_entries(limits), recursive := true) from system_places
),

differing_options as (
    select benchmark, system, field, key
    from options
    inner join (select benchmark, system, count(distinct set_up) as n_set_ups from system_places group by all)
        using (benchmark, system)
    group by benchmark, system, field, key, n_set_ups
    having count(distinct value) > 1 or count(value) < n_set_ups
),

-- The highest folder whose subfolders, short of single runs, each hold one set-up of the system.
parting_folders as (
    select benchmark, system, min(parent) as parent
    from system_folders
    where is_gathered
    group by benchmark, system, depth
    having
        count(distinct folder) > 1 and count(distinct folder) = count(distinct (folder, set_up))
        and bool_and(is_pure and not is_run)
    qualify depth = min(depth) over (partition by benchmark, system)
),

-- Systems that pool trials which were set up differently. `differing` names the columns, and `examples` their options.
mixed_systems as (
    select
        benchmark,
        system as subject,
        sum(n_trials) as n_trials,
        list_concat(
            if(count(distinct agent_version) > 1, ['agent_version'], []),
            if(count(distinct lower(provider)) > 1, ['provider'], []),
            if(len(list_distinct(flatten(list(string_split(served_models, ','))))) > 1, ['served_models'], []),
            fields
        ) as differing,
        shortened(keys, 4) as examples,
        parent
    from system_places
    left join (
        select benchmark, system, list(distinct field order by field desc) as fields, list(key order by key) as keys
        from differing_options
        group by all
    ) using (benchmark, system)
    left join parting_folders using (benchmark, system)
    group by benchmark, system, fields, keys, parent
    having len(differing) > 0
),

-- Spellings of one model share `spelling`: the letters in any order, the digits in theirs, and no provider or date.
-- A run with no model borrows the only spelling among its agent's runs in the same folder.
spellings as (
    select
        *,
        lower(regexp_replace(model, '^.*/|[-_@]20\d\d-?\d\d-?\d\d|[-:]latest$', '', 'g')) as bare_model,
        list_sort(regexp_extract_all(bare_model, '[a-z]+')) || regexp_extract_all(bare_model, '\d+') as words,
        if(model is null, null, array_to_string(words, ' ')) as own_spelling,
        if(count(distinct own_spelling) over near = 1, min(own_spelling) over near, own_spelling) as spelling,
        if(model is null, 0, sum(n_trials) over (partition by base_system)) as n_system_trials
    from system_places
    window near as (partition by agent, parse_dirpath(run_path))
),

-- Systems that look like one agent with one model. `subject` is the one with the most trials.
split_systems as materialized (
    select
        arg_min(base_system, (-n_system_trials, base_system)) as subject,
        list(distinct base_system order by base_system) as names,
        shortened(names, 3, separator := ' and ') as examples,
        sum(n_trials) as n_trials
    from spellings
    where spelling is not null and is_named_by_model
    group by agent, spelling
    having len(names) > 1 and count(distinct nullif(regexp_extract(replace(model, '-', ''), '20\d{6}'), '')) < 2
),

-- The highest folder whose subfolders would name the system: they hold nothing else, and are not its separate runs.
own_folders as (
    select system, min(parent) as parent, count(distinct folder) as n_folders
    from system_folders
    inner join (select system, sum(n_trials) as n_system_trials from system_places group by system) using (system)
    where is_gathered
    group by system, depth, n_system_trials
    having
        count(distinct parent) = 1
        and sum(n_trials) = n_system_trials
        and bool_and(is_pure and n_siblings > 1 and 2 * n_pure_siblings > n_siblings)
        and (n_folders = 1 or count(distinct folder) filter (is_run) < 2)
    qualify depth = min(depth) over (partition by system)
),

-- Systems that record no model, so that several may be pooled in them.
systems_with_no_model as (
    select
        if(min(benchmark) = max(benchmark), min(benchmark), null) as benchmark,
        system as subject,
        sum(n_trials) as n_trials,
        n_folders,
        parent
    from system_places
    left join own_folders using (system)
    where
        model is null and system = coalesce(agent, 'unnamed')
        and system not in (select unnest(names) from split_systems)
    group by system, n_folders, parent
),

-- A folder of several systems is usually meant. Beside folders that each hold one, it is probably one system too if
-- they share out a benchmark's tasks, or if they are one agent and five siblings hold one each.
split_folders as materialized (
    select
        folder as subject,
        n_folder_trials as n_trials,
        list(distinct system order by system) as names,
        shortened(names, 3) as examples,
        parent
    from (
        select distinct parent, folder, run_id, n_folder_trials, n_pure_siblings
        from system_folders
        where
            not is_pure and not is_run and has_several_systems
            and n_pure_siblings >= 2 and 3 * n_pure_siblings >= 2 * n_siblings
    )
    inner join selected using (run_id)
    where is_counted and not is_scripted
    group by folder, parent, n_folder_trials, n_pure_siblings
    having count(distinct benchmark) = 1 and bool_and(system in (concat_ws(' / ', agent, model), concat_ws(' / ', agent, recorded_model))) and (
        count(distinct task_id) = count(distinct (system, task_id))
        or count(distinct agent) = 1 and n_pure_siblings >= 5
    )
)

select 'mixed_system' as kind, * from mixed_systems
union all by name
select 'no_model' as kind, * from systems_with_no_model
union all by name
select 'split_folder' as kind, * from split_folders
union all by name
select 'split_system' as kind, * from split_systems
where not exists (from split_folders where list_has_all(split_folders.names, split_systems.names))
