-- Which reading of each run's own summary holds? One row per run that has one: finished, then latest.
create or replace view run_copies as
select fact_runs.*, derived_live_loads.source
from fact_runs
inner join derived_live_loads using (load_id)
qualify row_number() over (
    partition by run_id
    order by
        state = 'missing', status = 'unfinished', finished_at desc,
        run_path not in (select run_path from derived_live_loads group by all having count(*) > 1),  -- a stray copy
        length(fact_runs.path), fact_runs.path
) = 1;
