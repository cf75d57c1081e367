-- Do the names of systems, benchmarks and tasks make sense, and what fixes those that do not?
-- One row per finding, the most important first. `kind` is `twin_benchmarks`, `mixed_system`, `no_model`,
-- `split_folder`, `split_system`, `mixed_scorers`, `twin_tasks` or `changed_tasks`. `fix` is a command, or lines for evalsift.toml.
--: group = "Can the scores be trusted?"
--: takes = ["where"]
--: by = false
with versions as materialized (
    -- Benchmarks and tasks are checked here, and systems in sql/checks. `names` are the things to act on.
    select
        benchmark, task_id, task_checksum,
        count(*) as n_trials,
        list(distinct run) as runs,
        list(distinct metric_name) filter (source = 'inspect' and reward is not null) as scorers,
        list(distinct system) as systems
    from selected
    where is_counted
    group by benchmark, task_id, task_checksum
),

benchmark_tasks as (
    select
        benchmark,
        unnest(list(distinct task_id)) as task_id,
        count(distinct versions.task_id) as n_tasks,
        sum(n_trials) as n_trials,
        row_number() over (order by benchmark = 'unnamed', sum(n_trials) desc, benchmark) as place
    from versions
    group by benchmark
    having not bool_and(is_numbered(versions.task_id))
),

-- Two benchmarks that share 80% of their tasks look like one.
twin_benchmarks as (
    select main.benchmark, main.n_trials as n_main_trials, lesser.benchmark as twin, lesser.n_trials
    from benchmark_tasks as lesser
    inner join benchmark_tasks as main on main.task_id = lesser.task_id and main.place < lesser.place
    group by main.benchmark, main.n_trials, main.place, lesser.benchmark, lesser.n_trials
    having count(*) >= 0.8 * min(least(lesser.n_tasks, main.n_tasks))
    qualify row_number() over (partition by twin order by main.place) = 1
),

-- Task names that differ only in case or punctuation look like one task's, unless a system ran both.
twin_tasks as (
    select
        benchmark,
        task_id,
        regexp_replace(lower(task_id), '[-_.:/ ]', '', 'g') as letters,
        sum(n_trials) as n_task_trials,
        first(task_id) over (spellings order by n_task_trials desc, task_id) as usual_name,
        flatten(list(list_distinct(flatten(list(systems)))) over spellings) as all_systems
    from versions
    group by benchmark, task_id
    having regexp_matches(task_id, '\pL')
    window spellings as (partition by benchmark, letters)
    qualify usual_name <> task_id and len(all_systems) = list_unique(all_systems)
),

rarer_versions as (
    select *
    from versions
    where task_checksum is not null
    qualify row_number() over (partition by benchmark, task_id order by n_trials desc, list_min(runs), task_checksum) > 1
),

task_findings as (
    select
        'twin_benchmarks' as kind,
        benchmark,
        benchmark as subject,
        sum(n_trials) + n_main_trials as n_trials,
        list(twin order by twin) as names,
        shortened(names, 4) as examples
    from twin_benchmarks
    group by benchmark, n_main_trials
    union all by name
    select
        'twin_tasks' as kind,
        benchmark,
        list(task_id order by task_id) as names,
        shortened(names, 3) as subject,
        sum(n_task_trials) as n_trials,
        list(usual_name order by task_id) as usual_names,
        shortened(usual_names, 3) as examples
    from twin_tasks
    group by benchmark
    union all by name
    select
        'changed_tasks' as kind,
        benchmark,
        shortened(list(distinct task_id order by task_id), 3) as subject,
        sum(n_trials) as n_trials,
        count(distinct task_id) as n_tasks,
        list_sort(list_distinct(flatten(list(runs)))) as names
    from rarer_versions
    group by benchmark
    union all by name
    select
        'mixed_scorers' as kind,
        benchmark,
        benchmark as subject,
        sum(n_trials) as n_trials,
        list_sort(list_distinct(flatten(list(scorers)))) as names,
        shortened(names, 4) as examples
    from versions
    group by benchmark
    having len(names) > 1
)

select
    -- Harnesses often give a new checksum to a mere copy of a task, so those come last.
    row_number() over (order by kind = 'changed_tasks', n_trials desc, kind, subject, benchmark) as priority,
    * replace (n_trials::bigint as n_trials)  -- analyze/steps/identity.py turns the details into `finding` and `fix`
from (from system_findings union all by name from task_findings)
order by priority
