-- Which task numbers mean different tasks, in benchmarks that were given one name?
-- One row per benchmark and task. `origins` are the names that the logs gave the benchmark.
create or replace view colliding_tasks as
select benchmark, task_id, sum(n_trials) as n_trials, list(distinct origin) as origins
from task_versions
where is_numbered and task_checksum is not null
group by benchmark, task_id
having min(origin) <> max(origin);
