-- What share of these trials are hits, under the policy and as run, and how sure is that?
-- One row per `cell`. `rows_name` names a table or CTE of `cell` (any value), `benchmark`, `task_id`, `is_hit` and
-- `is_excluded`. `n_hits` and `n_tasks` count only what the policy keeps. A cell in which any `is_hit` is null has no rate.
create or replace macro hit_rates(rows_name) as table
with task_hits as (
    select
        cell,
        count(*) as n_found,
        count(*) filter (not is_excluded) as n_kept,
        bool_and(bool_and(is_hit is not null)) over (partition by cell) as is_known,
        if(is_known, count(*) filter (is_hit), null) as n_found_hits,
        if(is_known, count(*) filter (is_hit and not is_excluded), null) as n_kept_hits
    from query_table(rows_name)
    group by cell, benchmark, task_id
),

cell_hits as (
    select
        cell,
        sum(n_found)::bigint as n_trials,
        sum(n_found - n_kept)::bigint as n_excluded,
        count(*) filter (n_kept > 0) as n_tasks,
        sum(n_kept_hits)::bigint as n_hits,
        weighted_rate(n_kept_hits, n_kept) as rate,
        rate_interval(n_kept_hits, n_kept) as ci,
        weighted_rate(n_found_hits, n_found) as as_run_rate
    from task_hits
    group by cell
)

select cell, n_trials, n_excluded, n_tasks, n_hits, rate, ci.low as ci_low, ci.high as ci_high, as_run_rate
from cell_hits;
