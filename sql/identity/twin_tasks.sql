-- Which task names look like one task's, since they differ only in case or punctuation and no system ran both?
-- One row per benchmark. `names` are the rarer spellings, and `usual_names` what each would become.
create or replace view twin_tasks as
with spellings as (
    select benchmark, task_id, regexp_replace(lower(task_id), '[-_.:/ ]', '', 'g') as letters, sum(n_trials) as n_trials
    from task_versions
    group by benchmark, task_id
    qualify count(*) over (partition by benchmark, letters) > 1
),

told_apart as (
    select benchmark, letters
    from cohort
    inner join spellings using (benchmark, task_id)
    group by benchmark, letters, system
    having min(task_id) <> max(task_id)
),

twins as (
    select *, first(task_id) over (partition by benchmark, letters order by n_trials desc, task_id) as usual_name
    from spellings
    anti join told_apart using (benchmark, letters)
    where regexp_matches(letters, '\pL')
    qualify usual_name <> task_id
)

select
    benchmark,
    shortened(list(task_id order by task_id), 3) as subject,
    sum(n_trials)::bigint as n_trials,
    count(*) as n_parts,
    list(task_id order by task_id) as names,
    list(usual_name order by task_id) as usual_names,
    shortened(usual_names, 3) as examples
from twins
group by benchmark;
