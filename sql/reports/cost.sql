-- How many tokens and dollars did each group use, and for how many of its trials is that known?
-- One row per group, over all its counted trials. Only `cost_per_trial_usd` follows the policy and the weighting, as
-- the score does. Tokens and `cost_usd` are the agent's.
-- A total is a lower bound unless all its trials' usage is known. A ratio has the same trials above and below the line.
-- It is one too if the harness erased retried attempts with their spend. `n_partly_costed` trials lack part of theirs.
-- There is no cost per trial or per success if some tasks have no cost at all (`n_uncosted_tasks`).
-- `reported_cost_usd` and `computed_cost_usd` each add up the trials that have one, and `cost_source` says which of
-- them `cost_usd` is, or `mixed`. `--prices list` computes every cost from its tokens, at the prices of one day.
--: group = "What did it cost?"
--: options = { prices = "" }
with totals as (
    select
        grp,
        count(*) as n_trials,
        count(input_tokens + output_tokens) / count(*) as usage_known_share,
        count(cost_usd) as n_costed,
        count(cost_usd) filter (is_partial_usage(usage_repairs)) as n_partly_costed,
        count(cost_usd) filter (is_success) as n_costed_passes,
        sum(columns('^(input|cache_read|cache_write|output|reasoning|grader|user)_tokens$'))::bigint,
        sum(columns('^(reported_|computed_|grader_|user_|)cost_usd$')),
        sum(trial.input_tokens) filter (trial.cache_read_tokens is not null) as input_with_known_cache,
        sum(trial.cost_usd) filter (trial.reported_cost_usd is null and is_cost_estimate) as estimated_usd,
        count(*) filter (has_cost_disagreement) as n_cost_disagreements,
        count(*) filter (
            trial.grader_tokens > 0 and trial.grader_cost_usd is null or trial.user_tokens > 0 and trial.user_cost_usd is null
        ) as n_unpriced_others
    from counted_trials($policy) as trial
    group by grp
),

-- Attempts that were retried or never finished were paid for too.
attempts as (
    select
        grp,
        count(*) filter (
            n_erased_retries > 0 or run_id in (select run_id from runs where n_erased_retries > 0)
        ) > 0 as has_erased_retries,
        sum(cost_usd) filter (not is_counted) as uncounted_cost_usd,
        string_split(string_agg(distinct unpriced_models, ', ') filter (cost_usd is null), ', ') as unpriced,
        string_split(string_agg(distinct priced_as, ', ') filter (reported_cost_usd is null and price_match = 'loose'), ', ')
            as loose
    from selected
    where is_billed and was_run(reason, input_tokens, reported_cost_usd)
    group by grp
)

select
    unnest(grp),
    coalesce(n_trials, 0) as n_trials,
    usage_known_share,
    cost_known_share,
    dollars(cost_usd) as cost_usd,
    cost_source,
    (n_costed - n_partly_costed < n_trials) is true or has_erased_retries as is_lower_bound,
    if(n_uncosted_tasks = 0, cost_per_trial_usd, null) as cost_per_trial_usd,
    if(n_uncosted_tasks = 0, dollars(totals.cost_usd / nullif(n_costed, 0)), null) as as_run_cost_per_trial_usd,
    if(n_uncosted_tasks = 0, dollars(totals.cost_usd / nullif(n_costed_passes, 0)), null) as cost_per_success_usd,
    columns('^(input|cache_read|cache_write|output|reasoning)_tokens$'),
    cache_read_tokens / nullif(input_with_known_cache, 0) as cache_hit_rate,
    dollars(columns('^(reported|computed)_cost_usd$')),
    coalesce(n_cost_disagreements, 0) as n_cost_disagreements,
    round(coalesce(estimated_usd, 0) / nullif(totals.cost_usd, 0), 9) as estimated_share,
    grader_tokens,
    dollars(grader_cost_usd) as grader_cost_usd,
    user_tokens,
    dollars(user_cost_usd) as user_cost_usd,
    coalesce(n_unpriced_others, 0) as n_unpriced_others,
    dollars(uncounted_cost_usd) as uncounted_cost_usd,
    array_to_string(list_sort(list_distinct(unpriced)), ', ') as unpriced_models,
    array_to_string(list_sort(list_distinct(loose)), ', ') as loosely_priced_as,
    coalesce(n_partly_costed, 0) as n_partly_costed,
    n_uncosted_tasks,
    has_erased_retries
from attempts
left join totals using (grp)
left join trial_costs using (grp)
order by grp
