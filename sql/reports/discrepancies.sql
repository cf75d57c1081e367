-- Which trials do we and the harness count differently?
-- One row per such trial, in each run for which the harness printed a mean. `kind` is `not_found` (in the summary
-- only), `not_listed` (in the files only), `reward_differs`, `not_finished`, `excluded` (by our policy only),
-- `dropped_by_harness` (only), or `reward_is_not_pass` (the harness averages rewards, and we count passes).
--: group = "Can the scores be trusted?"
--: by = false
with means as (
    select run_id, part, min(coalesce(rule.name, denominator, 'all')) as counts, bool_or(rule.is_off) as is_off
    from reconciled_scores
    where metric = 'mean'
    group by run_id, part
),

compared as (
    select
        *,
        counts = 'scored' and recorded_reward is null
            or counts = 'valid' and (recorded_reward is null or is_reward_valid is false) as is_dropped,
        case
            -- A summary that adds up may still list the errors of attempts that were retried and erased.
            when trial_id is null then case when reported_reward is not null or is_off is not false then 'not_found' end
            when not is_finished then case when is_listed or counts = 'planned' then 'not_finished' end
            when has_list and is_listed is null then 'not_listed'
            when is_listed and abs(coalesce(reported_reward, 0) - coalesce(recorded_reward, 0)) > 1e-9
                then 'reward_differs'
            when is_excluded and not is_dropped then 'excluded'
            when is_dropped and not is_excluded then 'dropped_by_harness'
            when is_dropped or is_ranked_by_mean then null
            when abs(coalesce(recorded_reward, 0) - is_success::int) > 1e-9 then 'reward_is_not_pass'
        end as kind
    from reconciled_trials
    inner join means using (run_id, part)
)

select
    run,
    nullif(part, '') as part,
    kind,
    coalesce(trial_name, task_id) as trial_name,
    reported_reward,
    recorded_reward as reward,
    blame,
    cause,
    trial_id,
    compared.path,
    run_id,
    $policy as policy
from compared
inner join runs using (run_id)
where kind is not null and (run_id in (select run_id from selected) or n_trials + n_uncounted = 0)
order by all
