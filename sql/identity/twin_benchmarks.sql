-- Which benchmark names look like one benchmark, since they share 80% of their tasks?
-- One row per benchmark that has such twins, which are its `names`.
create or replace view twin_benchmarks as
with benchmarks as (
    select
        benchmark,
        count(distinct task_id) as n_tasks,
        sum(n_trials)::bigint as n_trials,
        row_number() over (order by benchmark = 'unnamed', sum(n_trials) desc, benchmark) as place
    from task_versions
    group by benchmark
    having count(*) filter (not is_numbered) > 0
),

named_tasks as (
    select distinct place, benchmark, task_id, n_tasks, benchmarks.n_trials
    from task_versions
    inner join benchmarks using (benchmark)
),

twins as (
    select lesser.benchmark, lesser.n_trials, main.benchmark as main, main.n_trials as n_main_trials
    from named_tasks as lesser
    inner join named_tasks as main using (task_id)
    where main.place < lesser.place
    group by lesser.benchmark, lesser.n_trials, lesser.n_tasks, main.benchmark, main.n_trials, main.n_tasks, main.place
    having count(*) >= 0.8 * least(lesser.n_tasks, main.n_tasks)
    qualify row_number() over (partition by lesser.benchmark order by main.place) = 1
)

select
    main as benchmark,
    main as subject,
    (sum(n_trials) + n_main_trials)::bigint as n_trials,
    list(twins.benchmark order by twins.benchmark) as names,
    shortened(names, 4) as examples
from twins
group by main, n_main_trials;
