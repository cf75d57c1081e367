-- Which benchmarks have tasks whose checksum differs between trials?
-- One row per benchmark. `names` are the runs that hold the rarer versions, and `n_parts` is the number of tasks.
create or replace view changed_tasks as
with odd_versions as (
    select *
    from task_versions
    anti join colliding_tasks using (benchmark, task_id)
    where task_checksum is not null
    qualify row_number() over (partition by benchmark, task_id order by n_trials desc, task_checksum) > 1
),

odd_runs as (
    select benchmark, list(distinct run order by run) as runs
    from cohort
    semi join odd_versions using (benchmark, task_id, task_checksum)
    group by benchmark
)

select
    benchmark,
    shortened(list(distinct task_id order by task_id), 3) as subject,
    sum(n_trials)::bigint as n_trials,
    count(distinct task_id) as n_parts,
    runs as names
from odd_versions
inner join odd_runs using (benchmark)
group by benchmark, runs;
