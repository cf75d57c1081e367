-- Which versions of each task were run? One row per benchmark, task and checksum.
--: keep = true
create or replace view task_versions as
select
    benchmark, task_id, task_checksum,
    count(*) as n_trials,
    min(recorded_benchmark) as origin,
    -- Ids such as 7 or sample_7 recur in unrelated benchmarks, and prove nothing.
    regexp_full_match(task_id, '(?i)(task|sample|q|id|item|test|problem)?[-_ /]?\d+') as is_numbered
from cohort
group by benchmark, task_id, task_checksum;
