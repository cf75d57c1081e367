-- Which task does each copy of a trial attempt, and which attempt is it? One row per visible copy.
-- Two publishers' tasks of one name are two tasks, and keep their namespaces.
with clashing_tasks as (
    select benchmark, short_task, true as is_clash
    from systems
    where task_namespace is not null
    group by all
    having min(task_namespace) <> max(task_namespace)
),

-- Subjects that were joined as one benchmark can each number their tasks from 0. One harness then gives a number two
-- checksums or, if it has none, one system meets a number twice.
numbered_tasks as (
    select *, regexp_replace(lower(recorded_benchmark), '^.*/|@.*|[-_ ]', '', 'g') as subject
    from systems
    semi join (
        select benchmark from systems group by all having min(recorded_benchmark) <> max(recorded_benchmark)
    ) using (benchmark)
    inner join (select copy_id, source, task_checksum from fact_trials) using (copy_id)
    where is_numbered(short_task)
),

numbered_subjects as (
    select distinct benchmark, true as has_subjects
    from numbered_tasks
    group by benchmark, source, short_task
    having min(subject) <> max(subject) and if(
        count(task_checksum) = count(*),
        min(task_checksum) <> max(task_checksum),
        count(distinct (system, subject)) > count(distinct system)
    )
),

-- A table can name the subject in a column of its own. Each then starts at the same number, and one system has several.
listed_subjects as materialized (
    select
        copy_id, benchmark, system, short_task,
        [
            name
            for name in metadata ->> [
                'subject', 'subtask', 'subset', 'domain', 'topic', 'category', 'dataset', 'split', 'language', 'lang'
            ]
            if name is not null
        ][1] as subject
    from systems
    inner join (select copy_id, metadata from fact_trials where source = 'table' and json_valid(metadata))
        using (copy_id)
    where is_numbered(short_task)
),

restarting_subjects as (
    select benchmark
    from (select benchmark, system, subject, min(short_task) as first_task from listed_subjects group by all)
    where subject is not null
    group by benchmark, system
    having count(*) > 1 and min(first_task) = max(first_task)
),

-- Names that differ only in a dot, dash, underscore or space are one task's, unless one system met both in one run.
spellings as (
    select benchmark, short_task, translate(short_task, '._ ', '---') as pattern, count(*) as n_copies
    from systems
    group by benchmark, short_task
    having
        benchmark <> 'unnamed' and regexp_matches(short_task, '\pL')
        and aliased($aliases, 'task', short_task) = short_task
    qualify count(*) over (partition by benchmark, pattern) > 1
),

told_apart as (
    select benchmark, pattern
    from systems
    inner join spellings using (benchmark, short_task)
    where status = 'finished'
    group by grouping sets ((benchmark, pattern, run_id, system), (benchmark, pattern))
    having if(grouping(run_id) = 0, min(short_task) <> max(short_task), min(task_namespace) <> max(task_namespace))
),

usual_spellings as (
    select
        benchmark,
        short_task,
        first(short_task) over (partition by benchmark, pattern order by n_copies desc, short_task desc) as usual_task
    from spellings
    anti join told_apart using (benchmark, pattern)
)

select
    copy_id,
    aliased($aliases, 'task', case
        when is_clash then task
        when subject is not null then subject || '/' || short_task
        when has_subjects and is_numbered(short_task) then concat_ws('/', recorded_benchmark, short_task)
        else coalesce(usual_task, short_task, trial_name, trial_id)
    end) as task_id,
    -- Where the log does not number the attempts, they are in the order in which they started.
    coalesce(recorded_attempt, case when reason is null then row_number() over attempts end) as attempt
from systems
inner join (select copy_id, task, trial_name, attempt as recorded_attempt, started_at from fact_trials) using (copy_id)
left join clashing_tasks using (benchmark, short_task)
left join numbered_subjects using (benchmark)
left join (select copy_id, subject from listed_subjects semi join restarting_subjects using (benchmark)) using (copy_id)
left join usual_spellings using (benchmark, short_task)
left join variants using (copy_id)
window attempts as (
    partition by hash(run_id, benchmark, coalesce(variant, system), task_id, reason, recorded_attempt)
    order by started_at, hash(trial_id)
)
