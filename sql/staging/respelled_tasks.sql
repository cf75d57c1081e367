-- Which task names are certainly another task's, with a dot, dash, underscore or space written as another of them?
-- One row per benchmark and rarer spelling. Two names that one system met in one run are two tasks.
create or replace view respelled_tasks as
with spellings as (
    select chosen_benchmark, short_task, translate(short_task, '._ ', '---') as pattern, count(*) as n_copies
    from placed_copies
    where chosen_benchmark <> 'unnamed' and regexp_matches(short_task, '\pL') and aliased('task', short_task) = short_task
    group by chosen_benchmark, short_task
    qualify count(*) over (partition by chosen_benchmark, pattern) > 1
),

told_apart as (
    select chosen_benchmark, pattern
    from placed_copies
    inner join spellings using (chosen_benchmark, short_task)
    where status = 'finished'
    group by grouping sets ((chosen_benchmark, pattern, run_id, chosen_system), (chosen_benchmark, pattern))
    having if(grouping(run_id) = 0, min(short_task) <> max(short_task), min(task_namespace) <> max(task_namespace))
)

select
    chosen_benchmark,
    short_task,
    first(short_task) over (partition by chosen_benchmark, pattern order by n_copies desc, short_task desc) as usual_task
from spellings
anti join told_apart using (chosen_benchmark, pattern)
qualify usual_task <> short_task;
