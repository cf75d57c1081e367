-- What is each trial's benchmark, system, task and result under the store's settings?
-- One row per copy of a trial. This is stored as `derived_resolved`; query that instead.
create or replace view named_copies as
with scaled_copies as (
    select
        identified_copies.*,
        scale,
        pass_mark,
        if(own.lower_is_better, 0 - highest, lowest) as lowest,
        case
            -- Every report takes a higher reward to be better.
            when scale = 'other' and own.lower_is_better then 0 - chosen_reward
            when scale <> 'categories' then chosen_reward
            -- A word that the harness turns into a number, such as `yes`, keeps that number.
            when pass_mark is not null then
                coalesce(list_contains(own.pass_categories, chosen_category)::int, chosen_reward)
        end as reward_on_scale
    from identified_copies
    inner join reward_scales using (chosen_benchmark)
)

select
    trial_id,
    run_id,
    run_names.run,
    source,
    path,
    chosen_benchmark as benchmark,
    chosen_system as system,
    agent,
    model,
    task_id,
    coalesce(attempt, attempt_in_order, case when reason is null then 1 end) as attempt,
    label,
    tier,
    reward_on_scale as reward,
    -- The slack forgives a reward such as 0.1 * 10 summed in floating point.
    case when pass_mark is not null then coalesce(reward_on_scale >= pass_mark - 1e-9, false) end as is_success,
    trial.* exclude (
        trial_id, run_id, source, path, benchmark, system, agent, model, task, task_id, attempt, label, tier, reward,
        chosen_category, chosen_scorer, reward_on_scale, pass_mark, scale, lowest, reward_category,
        chosen_benchmark, chosen_system, chosen_reward, chosen_depth, system_folder, short_task, task_namespace
    ),
    trial.benchmark as recorded_benchmark,
    trial.task as recorded_task,
    trial.reward as recorded_reward,
    coalesce(chosen_category, if(scale = 'categories', chosen_reward::varchar, null)) as reward_category,
    pass_mark is not null as has_pass_mark,
    -- A missing reward is 0, unless that would beat a real one.
    coalesce(is_success::int, reward_on_scale, if(scale = 'other', least(lowest, 0), null))::double as metric_value,
    coalesce(scale = 'unit' and reward_on_scale not between -1e-9 and 1 + 1e-9, false) as is_reward_out_of_range,
    reason is distinct from 'duplicate' as is_billed
from scaled_copies as trial
left join run_names using (run_id)
left join later_attempts using (copy_id);
