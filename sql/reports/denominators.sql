-- What is each score if passes are divided by the trials planned, those attempted, or those that got a verdict?
-- One row per group. Trials are pooled, and no policy applies. `n_planned` adds the unfinished and the never attempted to
-- `n_attempted`, as SWE-bench's leaderboards do; `--planned N` replaces it for a subset whose size no file records.
-- `planned_rate` is null if N is below `n_attempted`.
--: group = "How good is each system?"
--: takes = ["where"]
--: options = { planned = 0 }
select
    unnest(grp),
    if(bool_and(has_pass_mark), count(*) filter (is_counted and is_success), null) as n_passed,
    coalesce(nullif($planned, 0), count(*) filter (is_expected))::bigint as n_planned,
    count(*) filter (is_counted) as n_attempted,
    count(*) filter (is_counted and reward is not null) as n_graded,
    -- A run that awaits grading has no score yet, which is not a score of 0.
    case when n_planned >= n_attempted and n_attempted > 0 then n_passed / n_planned end as planned_rate,
    n_passed / nullif(n_attempted, 0) as attempted_rate,
    n_passed / nullif(n_graded, 0) as graded_rate
from selected
group by grp
having n_planned > 0 or n_attempted > 0
order by grp
