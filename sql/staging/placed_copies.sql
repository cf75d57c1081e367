-- What benchmark and system does each copy of a trial belong to under the store's settings?
-- One row per copy that is shown.
create or replace view placed_copies as
select
    trial.* replace (
        coalesce(namesakes.own_id, trial.trial_id) as trial_id,
        coalesce(renamed_loads.own_run_id, trial.run_id) as run_id,
        aliased('agent', trial.agent) as agent,
        aliased('model', trial.model) as model
    ),
    uncounted_copies.reason,
    place.root,
    path_below(place.root, trial.path) as relative_path,
    coalesce(
        place.benchmark, aliased('benchmark', coalesce(getvariable('benchmark'), trial.benchmark, 'unnamed'))
    ) as chosen_benchmark,
    coalesce(place.system_depth, getvariable('system_depth')) as chosen_depth,
    case when chosen_depth > 0 then
        nullif(folders_below(coalesce(place.depth_root, place.root), trial.path)[chosen_depth], '')
    end as system_folder,
    aliased('system', coalesce(
        system_folder,
        trial.system,
        nullif(
            concat_ws(' / ', aliased('agent', trial.agent), case when not is_scripted then aliased('model', model) end),
            ''
        ),
        'unnamed'
    )) as chosen_system,
    case when task_namespace is null then task else task[length(task_namespace) + 2:] end as short_task
from fact_trials as trial
left join uncounted_copies using (copy_id)
left join namesakes using (copy_id)
left join load_places as place using (load_id)
left join renamed_loads using (load_id)
where uncounted_copies.is_shown is not false;
