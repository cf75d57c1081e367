-- Which runs does each group draw on? One row per group, benchmark, system and run. `n_copies` includes the uncounted.
--: keep = true
create or replace view group_runs as
select grp, benchmark, system, run_id, count(*) as n_copies
from selection
group by grp, benchmark, system, run_id;
