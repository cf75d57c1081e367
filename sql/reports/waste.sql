-- How much money and time went on attempts that say nothing about the system?
-- One row per group, reason and cause. `reason` is `lost` (to infra or config), `superseded`, `unfinished`,
-- `unreadable`, `not_scored`, or `erased` for retries whose usage the harness did not keep. Copies count once.
-- Money is the agent's. Shares are of the group's known spend and time, uncounted attempts included.
--: group = "What did it cost?"
--: takes = ["where"]
--: options = { prices = "" }
with billed as (
    select
        copy_id, trial_id, run_id, task_id, n_erased_retries,
        -- A retried attempt of which the harness kept only the error, or only the last call.
        reason = 'superseded' and n_model_calls is distinct from 0
            and (input_tokens is null and cost_usd is null or is_partial_usage(usage_repairs)) as is_stub
    from all_trials
    where is_billed and was_run(reason, input_tokens, reported_cost_usd)
),

run_sizes as (
    select run_id, count(*) as n_stored, coalesce(sum(n_erased_retries), 0) as n_placed from billed group by run_id
),

-- A stub is among the erased retries that its task's trials report, so it is taken off their count.
-- That is done before grouping, which may part the stub from its trial.
retries as (
    select
        copy_id,
        is_stub,
        sum(n_erased_retries) over (task order by trial_id, copy_id) - count(*) filter (is_stub) over task as n_so_far,
        least(coalesce(n_erased_retries, 0), greatest(n_so_far, 0)) as n_traceless
    from billed
    where is_stub or n_erased_retries > 0
    window task as (partition by run_id, task_id)
),

attempts as (
    select
        grp, run_id, n_stored, n_placed, n_traceless, cost_usd, duration_s, input_tokens, output_tokens, usage_repairs,
        case when is_stub and n_placed > 0 then 'erased' else coalesce(reason, if(is_lost, 'lost', null)) end as kind,
        if(kind is not null, {'blame': blame, 'cause': cause}, null) as verdict,
        1 as n
    from selected
    semi join billed using (copy_id)
    inner join run_sizes using (run_id)
    left join retries using (copy_id)
),

erased as (
    select grp, n_traceless as n from attempts
    union all
    -- A run's own count of retries names no trial. Those of a run that is split over groups get a row with no group.
    select if(count(distinct grp) = 1 and count(*) = n_stored, any_value(grp), null), n_erased_retries - n_placed
    from attempts
    inner join runs using (run_id)
    group by run_id, n_stored, n_placed, n_erased_retries
)

select
    unnest(grp),
    kind as reason,
    verdict.blame,
    verdict.cause,
    sum(n)::bigint as n_trials,
    dollars(sum(spent.cost_usd)) as cost_usd,
    count(spent.cost_usd) filter (not is_partial_usage(usage_repairs)) < sum(n) as is_lower_bound,
    count(spent.cost_usd) / sum(n) as cost_known_share,
    round(sum(spent.cost_usd) / nullif(sum(sum(spent.cost_usd)) over (partition by grp), 0), 9) as share_of_cost,
    round(sum(spent.duration_s), 6) as duration_s,
    count(spent.duration_s) / sum(n) as time_known_share,
    round(sum(spent.duration_s) / nullif(sum(sum(spent.duration_s)) over (partition by grp), 0), 9) as share_of_time,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens
from (from attempts union all by name select grp, 'erased' as kind, n from erased where n > 0) as spent
group by grp, kind, verdict.blame, verdict.cause
qualify kind is not null
order by grp, dollars(sum(spent.cost_usd)) desc, sum(n) desc, kind, verdict.blame, verdict.cause
