-- What are the system and the benchmark of a table that names neither?
-- One row per table that takes either from its path.
with table_tasks as materialized (
    select distinct
        load_id,
        coalesce(given_benchmark, $benchmark::varchar, benchmark) as benchmark,
        nullif(concat_ws(' / ', system, agent, model), '') as system,
        coalesce(agent, model) is not null and coalesce(error_type, error_message) is null as has_model_replied,
        -- People vary these on one benchmark, where a limit or a prompt may well differ between two.
        regexp_extract_all(coalesce(settings, ''), '(?i)(effort|thinking|model_?variant)":[^,}]*')::varchar as swept,
        if(benchmark is null and reason is null, task, null) as task,
        reason is null as is_counted
    from fact_trials as trial
    inner join (select load_id, given_benchmark from loads) using (load_id)
    left join uncounted_copies using (copy_id)
    where source = 'table' and (trial.benchmark is null or coalesce(trial.system, agent, model) is null)
),

-- Seeds and shards share a `system_path`. Conditions share a `benchmark_path`, and the next steps tell a model's apart.
shared_paths as (
    select unnest(
        from_json($shared_paths, '[{"load_id": "bigint", "system_path": "varchar", "benchmark_path": "varchar"}]'),
        recursive := true
    )
),

files as materialized (
    select
        load_id,
        run_path as path,  -- the folder, where each trial is a file
        coalesce(given_depth, $system_depth::int, 0) > 0 as is_named_by_folder,
        coalesce(system_path, run_path) as system_key,
        if(run_path = loads.path, without_extension(run_path), run_path) as stem,
        names_outwards(coalesce(system_path, stem)) as system_names,
        count(min(benchmark_path)) over (partition by min(task), max(task), count(distinct task)) > 1
            and bool_or(has_model_replied) and not is_named_by_folder as is_condition,
        names_outwards(coalesce(if(is_condition, min(benchmark_path), null), stem)) as names,
        min(benchmark) as benchmark,
        bool_or(is_counted) as is_counted
    from table_tasks
    inner join loads using (load_id)
    left join shared_paths using (load_id)
    group by load_id, loads.path, run_path, given_depth, system_path
),

-- Each table with no system is one, named by the shortest end of its path that no other has: `gpt/results`.
path_endings as (
    select load_id, system_key, depth, array_to_string(list_reverse(system_names[:depth]), '/') as ending
    from (select *, unnest(generate_series(1, len(system_names))) as depth from files)
    where load_id in (select load_id from table_tasks where system is null)
    qualify not is_counted or count(distinct system_key) filter (is_counted) over (partition by benchmark, ending) = 1
),

file_systems as (
    select load_id, arg_min(ending, depth) as system from path_endings group by load_id
),

-- Tables are of one benchmark if they share a task's name, or their paths differ only in a seed, a date or the like.
file_tasks as (
    select
        load_id,
        coalesce(system || if(is_numbered(task), swept, ''), if(is_named_by_folder, parse_dirpath(path), system_key))
            as system,
        task,
        {'rank': -count(*) over (partition by load_id), 'names': plain_names} as own_path
    from table_tasks
    inner join (select *, [without_counters(name) for name in names] as plain_names from files) using (load_id)
    where table_tasks.benchmark is null and task is not null
),

-- Each goes by the path of the largest table with which it shares a task.
related_files as (
    select load_id, list(distinct system) as systems, min(shared_path).names as names, min(own_path).names as own_names
    from (
        select *, if(is_numbered(task), own_path, min(own_path) over (partition by task)) as shared_path
        from file_tasks
    )
    group by load_id
),

shared_words as (
    select names, depth, list_reduce(list(distinct words), lambda a, b: list_intersect(a, b)) as words
    from (
        select names, depth, regexp_split_to_array(coalesce(own_names[depth], ''), '[-_ ]') as words
        from related_files
        cross join generate_series(1, len(names)) as each (depth)
    )
    group by names, depth
),

-- Each part of that path, less the words that some of the benchmark's tables lack: `gsm_cot` and `gsm_rag` give `gsm`.
-- Two parts that would then be the same stay whole.
name_parts as materialized (
    select
        load_id, systems, depth,
        [word for word in regexp_extract_all(names[depth], '[^-_ ]+[-_ ]*') if rtrim(word, '-_ ') in words] as kept,
        coalesce(nullif(rtrim(array_to_string(kept, ''), '-_ '), ''), names[depth]) as short_name,
        if(min(names[depth]) over alike = max(names[depth]) over alike, short_name, names[depth]) as name,
        kept = [] and short_name <> '' as is_of_one_table
    from related_files
    inner join shared_words using (names)
    window alike as (partition by depth, short_name)
),

-- Once a system has tables of two benchmarks, all are named by the nearest part of the path that tells those apart.
-- Where each table has a single task, its path names that task.
telling_depth as (
    select max(depth) as depth
    from (
        select system, depth
        from (select unnest(systems) as system, * from name_parts)
        group by system, depth
        having min(name) <> max(name)
        qualify row_number() over (partition by system order by bool_or(is_of_one_table), depth) = 1
    )
    where exists (from file_tasks where own_path.rank < -1)
)

select
    load_id,
    coalesce(file_systems.system, parse_filename(path)) as file_system,
    nullif(name, '') as file_benchmark
from files
left join file_systems using (load_id)
left join (from name_parts semi join telling_depth using (depth)) using (load_id)
