-- How many calls, tokens, dollars and seconds did each group's trials use?
-- One row per group and resource, over the `n_measured` trials that the policy keeps and that recorded it.
-- As in `cost`, `cost_usd` has only a total if some tasks have no cost at all.
--: group = "What did it cost?"
--: takes = ["where", "policy"]
--: options = { prices = "" }
with used as (
    select
        grp,
        is_excluded,
        map {
            'n_tool_calls': n_tool_calls,
            'n_model_calls': n_model_calls,
            'input_tokens': input_tokens,
            'cache_read_tokens': cache_read_tokens,
            'output_tokens': output_tokens,
            'reasoning_tokens': reasoning_tokens,
            'cost_usd': cost_usd,
            'duration_s': duration_s
        } as amounts
    from counted_trials($policy)
)

select
    unnest(grp),
    resource,
    n_trials,
    n_excluded,
    n_measured,
    total,
    if(resource = 'cost_usd' and n_uncosted_tasks > 0, null, columns('^(mean|median|.*_quartile)$')),
    as_run_total,
    $policy as policy
from amount_summaries('used')
inner join (select grp, n_uncosted_tasks from trial_costs) using (grp)
order by grp, position
