-- What looks wrong with the names of systems, benchmarks and tasks, and how much does it matter?
-- One row per finding, which `analyze/steps/identity.py` puts into words. `priority` is 1 for the first to mend: names
-- that split or merge many trials come first, and changed checksums, which harnesses often give to mere copies of a
-- task, last. `parent` is a folder whose subfolders would name the systems rightly.
--: keep = true
create or replace view identity_findings as
with findings as (
    select 'mixed_system' as kind, * from mixed_systems
    union all by name
    select 'no_model' as kind, * from modelless_systems
    union all by name
    select 'split_folder' as kind, * from split_folders
    union all by name
    select 'split_system' as kind, * from split_systems
    where not exists (from split_folders where list_has_all(split_folders.names, split_systems.names))
    union all by name
    select 'twin_benchmarks' as kind, * from twin_benchmarks
    union all by name
    select 'twin_tasks' as kind, * from twin_tasks
    union all by name
    select 'changed_tasks' as kind, * from changed_tasks
    union all by name
    select
        'joined_benchmarks' as kind,
        benchmark,
        shortened(list_sort(list_distinct(flatten(list(origins)))), 3) as subject,
        sum(n_trials)::bigint as n_trials,
        count(*) as n_parts,
        ['recorded_benchmark'] as differing
    from colliding_tasks
    group by benchmark
)

select row_number() over (order by kind = 'changed_tasks', n_trials desc, kind, subject, benchmark) as priority, *
from findings;
