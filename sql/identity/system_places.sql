-- Where does each system's data lie, and how was it set up?
-- One row per benchmark, system, run and set-up, leaving out scripted baselines.
-- `folders` lead from the ingested path down to the run.
--: keep = true
create or replace view system_places as
with set_ups as (
    select
        benchmark, system, run_id, agent, agent_version, model, provider, environment, settings, limits,
        served_models,
        hash(agent_version, provider, settings, limits) as set_up,
        count(*) as n_trials,
        min(load_id) as load_id
    from cohort
    where not is_scripted
    group by all
)

select
    set_ups.* exclude (load_id),
    root,
    run_path,
    [
        _name for _name in string_split(run_path[length(rtrim(root, '/')) + 2:], '/')
        if _name <> '' and starts_with(run_path, rtrim(root, '/') || '/')
    ] as folders
from set_ups
left join derived_live_loads using (load_id);
