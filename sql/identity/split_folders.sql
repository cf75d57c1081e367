-- Which folders look like one system, but are split over several?
-- One row per folder. A folder of several systems is usually meant. Beside folders that each hold one, it is probably
-- one system too if they share out a benchmark's tasks, or if they are one agent and five siblings hold one each.
--: keep = true
create or replace view split_folders as
with odd_folders as (
    select
        parent, folder, n_folder_trials, n_pure_siblings,
        list(distinct system order by system) as names,
        list(distinct run_id) as run_ids
    from system_folders
    where not is_pure and not is_run and has_several_systems and n_pure_siblings >= 2
        and 3 * n_pure_siblings >= 2 * n_siblings
    group by parent, folder, n_folder_trials, n_pure_siblings
)

select
    folder as subject, n_folder_trials as n_trials, names, len(names) as n_parts, shortened(names, 3) as examples, parent
from (select * exclude (run_ids), unnest(run_ids) as run_id from odd_folders)
inner join cohort using (run_id)
where not is_scripted
group by folder, parent, names, n_folder_trials, n_pure_siblings
having count(distinct benchmark) = 1 and bool_and(system = concat_ws(' / ', agent, model)) and (
    count(distinct task_id) = count(distinct (system, task_id))
    or count(distinct agent) = 1 and n_pure_siblings >= 5
);
