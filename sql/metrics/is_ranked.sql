-- Does a group get a rank? `validity` must allow it, and it must be scored on `min_coverage` of the benchmark's tasks.
create or replace macro is_ranked(may_rank, n_tasks, n_benchmark_tasks) as
may_rank and n_tasks > 0 and n_tasks / n_benchmark_tasks >= getvariable('min_coverage');
