-- How much money and time went on attempts that say nothing about the system?
-- One row per group, reason and cause. `reason` is `lost` (to infra or config), `superseded`, `unfinished`,
-- `unreadable`, `not_scored`, or `erased` for retries whose usage the harness did not keep. Copies count once.
-- Money is the agent's. Shares are of the group's known spend and time, uncounted attempts included.
--: group = "What did it cost?"
--: by = ["benchmark", "system"]
with billed as not materialized (
    select * from derived_resolved where is_billed and was_run(reason, input_tokens, reported_cost_usd)
),

remnants as (
    select run_id, task_id, count(*) as n_remnants
    from billed
    where is_remnant_of_retry(reason, n_model_calls, input_tokens, reported_cost_usd, usage_repairs)
    group by run_id, task_id
),

-- A retry that left a stub of a record behind is among the erased retries that its task's trials report, so it is
-- taken off their count. That is done before grouping, which may part the stub from its trial.
traceless_retries as (
    select
        copy_id,
        least(
            n_erased_retries,
            greatest(sum(n_erased_retries) over so_far - coalesce(n_remnants, 0), 0)
        ) as n_traceless
    from billed
    left join remnants using (run_id, task_id)
    where n_erased_retries > 0
    window so_far as (partition by run_id, task_id order by trial_id, copy_id)
),

attempts as (
    select
        grp,
        run_id,
        coalesce(reason, case when is_lost(blame) then 'lost' end) as kind,
        is_remnant_of_retry(reason, n_model_calls, input_tokens, reported_cost_usd, usage_repairs) as is_remnant,
        blame, cause, cost_usd, duration_s, input_tokens, output_tokens, usage_repairs, n_traceless
    from selection
    left join traceless_retries using (copy_id)
    where is_billed and was_run(reason, input_tokens, reported_cost_usd)
),

run_sums as (
    select
        grp,
        run_id,
        kind,
        is_remnant,
        case when kind is not null then blame end as waste_blame,
        case when kind is not null then cause end as waste_cause,
        count(*) as n_attempts,
        count(cost_usd) as n_costed,
        count(cost_usd) filter (not is_partial_usage(usage_repairs)) as n_fully_costed,
        count(duration_s) as n_timed,
        sum(cost_usd) as spent,
        sum(duration_s) as seconds,
        sum(input_tokens) as n_input,
        sum(output_tokens) as n_output,
        sum(n_traceless) as n_traceless
    from attempts
    group by all
),

run_sizes as (
    select run_id, count(*) as n_stored, coalesce(sum(n_erased_retries), 0) as n_placed
    from billed
    group by run_id
),

vanished_retries as (
    select grp, n_traceless as n_vanished from run_sums
    union all
    -- A run's own count of retries names no trial. Those of a run that is split over groups get a row with no group.
    select
        case when count(distinct grp) = 1 and sum(n_attempts) = n_stored then any_value(grp) end as grp,
        n_erased_retries - n_placed as n_vanished
    from run_sums
    inner join run_sizes using (run_id)
    inner join run_copies using (run_id)
    group by run_id, n_stored, n_placed, n_erased_retries
),

sums as (
    select run_sums.*, case when is_remnant and n_placed > 0 then 'erased' else kind end as waste_reason
    from run_sums
    inner join run_sizes using (run_id)
    union all by name
    select grp, 'erased' as waste_reason, n_vanished as n_attempts, 0 as n_costed, 0 as n_fully_costed, 0 as n_timed
    from vanished_retries
    where n_vanished > 0
),

causes as (
    select
        grp,
        waste_reason,
        waste_blame,
        waste_cause,
        sum(n_attempts)::bigint as n_trials,
        dollars(sum(spent)) as cost_usd,
        sum(n_fully_costed) < sum(n_attempts) as is_lower_bound,
        sum(n_costed) / sum(n_attempts) as cost_known_share,
        round(sum(spent) / nullif(sum(sum(spent)) over (partition by grp), 0), 9) as share_of_cost,
        round(sum(seconds), 6) as duration_s,
        sum(n_timed) / sum(n_attempts) as time_known_share,
        round(sum(seconds) / nullif(sum(sum(seconds)) over (partition by grp), 0), 9) as share_of_time,
        sum(n_input)::bigint as input_tokens,
        sum(n_output)::bigint as output_tokens
    from sums
    group by grp, waste_reason, waste_blame, waste_cause
)

select
    unnest(grp),
    waste_reason as reason,
    waste_blame as blame,
    waste_cause as cause,
    causes.* exclude (grp, waste_reason, waste_blame, waste_cause)
from causes
where waste_reason is not null
order by grp, causes.cost_usd desc, causes.n_trials desc, waste_reason, waste_blame, waste_cause;
