-- At what price was each model's usage counted, and which models have none?
-- One row per provider, model and role, as the logs name them, over counted and uncounted trials. Unknown and loose
-- matches come first. The prices are the lowest that applied. `reported_to_computed` compares the agent's trials
-- that used this model alone and have both costs.
--: group = "What did it cost?"
--: takes = ["where"]
--: by = false
with usage as (
    select
        used.*,
        case
            when used.role = 'agent' and used.computed_cost_usd = trial.computed_cost_usd then trial.reported_cost_usd
        end as reported_usd,
        used.role = 'agent' and trial.has_cost_disagreement as has_disagreement
    from derived_model_costs as used
    inner join selected as trial using (copy_id)
)

select
    provider,
    model,
    role,
    price_match,
    priced_as,
    min(input_usd_per_mtok) as input_usd_per_mtok,
    min(output_usd_per_mtok) as output_usd_per_mtok,
    count(*) as n_trials,
    sum(input_tokens)::bigint as input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    dollars(sum(computed_cost_usd)) as computed_cost_usd,
    count(*) filter (is_cost_estimate and usage.computed_cost_usd is not null) as n_estimated,
    round(sum(reported_usd) / nullif(sum(usage.computed_cost_usd) filter (reported_usd is not null), 0), 9)
        as reported_to_computed,
    count(*) filter (has_disagreement) as n_cost_disagreements
from usage
group by provider, model, role, price_match, priced_as
order by price_match <> 'unknown', price_match <> 'loose', provider, model, role
