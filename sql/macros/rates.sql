-- Policies, weights and rates.

-- Does this trial leave the denominator under this policy? A pass never does.
create or replace macro is_excluded_under(policy, blame, is_forgeable, reward) as
coalesce(
    case policy
        when 'exclude-infra' then blame in ('infra', 'config')
        when 'strict' then blame in ('infra', 'config') and not is_forgeable
        when 'scored-only' then reward is null
    end,
    false
);

-- The selected trials that finished, each once. `is_excluded` marks those that the policy leaves out.
create or replace macro counted_trials(policy_name) as table
select *, is_excluded_under(policy_name, blame, is_forgeable, reward) as is_excluded
from query_table('selected')
where is_counted;

-- How much does a task with this many trials weigh in a rate? One, or with `--weight trial` its number of trials.
create or replace macro task_weight(n_trials, weighting) as
if(weighting = 'trial', n_trials, least(n_trials, 1))::double;

-- What is the rate over these tasks? Null if they have no trial.
-- An aggregate over rows that are one per task, in which `n_hits` of the task's `n_trials` count towards the rate.
create or replace macro weighted_rate(n_hits, n_trials, weighting) as
weighted_avg(n_hits / nullif(n_trials, 0), task_weight(n_trials, weighting));

-- What share of these trials are hits, under the policy and as run, and how sure is that?
-- One row per `cell`. `rows_name` names a table or CTE of `cell` (any value), `benchmark`, `task_id`, `is_hit` and
-- `is_excluded`. The counts after `n_excluded` are of what the policy keeps. A cell in which any `is_hit` is null has
-- no rate, or with `skips_nulls` the rate of its other trials.
create or replace macro hit_rates(rows_name, weighting, skips_nulls := false) as table
with task_hits as (
    select
        cell,
        benchmark,
        task_id,
        skips_nulls or bool_and(count(is_hit) = count(*)) over (partition by cell) as is_known,
        count(*) as n_found,
        count(*) filter (is_excluded) as n_left_out,
        count(is_hit) as n_as_run,
        count(is_hit) filter (not is_excluded) as n_trials,
        if(is_known, count(*) filter (is_hit), null) as n_as_run_hits,
        if(is_known, count(*) filter (is_hit and not is_excluded), null) as n_hits,
        task_weight(n_trials, weighting) as weight
    from query_table(rows_name)
    group by cell, benchmark, task_id
)

select
    cell,
    sum(n_found)::bigint as n_trials,
    sum(n_left_out)::bigint as n_excluded,
    sum(n_found - n_left_out - task.n_trials)::bigint as n_not_known,
    sum(task.n_hits)::bigint as n_hits,
    sum(task.n_trials - task.n_hits)::bigint as n_misses,
    count(*) filter (if(skips_nulls, task.n_trials > 0, n_found > n_left_out)) as n_tasks,
    rate,
    ci_low,
    ci_high,
    weighted_rate(n_as_run_hits, n_as_run, weighting) as as_run_rate
from task_hits as task
left join task_intervals('task_hits') using (cell)
group by cell, rate, ci_low, ci_high;

-- The same for several metrics at once. One row per `grp` and metric, even one that applies to no trial.
-- `rows_name` has `grp` and `metrics` in place of `cell` and `is_hit`: a map from each metric to whether the trial counts
-- towards it, or to null where it does not apply.
create or replace macro metric_rates(rows_name, weighting) as table
with answers as (
    select
        {'grp': grp, 'position': generate_subscripts(map_keys(metrics), 1), 'metric': unnest(map_keys(metrics))} as cell,
        benchmark,
        task_id,
        unnest(map_values(metrics)) as is_hit,
        is_excluded
    from query_table(rows_name)
),

hits as (
    select * from answers where is_hit is not null
)

select
    unnest(cell),
    coalesce(n_trials, 0) as n_trials,
    coalesce(n_excluded, 0) as n_excluded,
    coalesce(n_hits, 0) as n_counted,
    rate,
    ci_low,
    ci_high,
    as_run_rate
from (select distinct cell from answers)
left join hit_rates('hits', weighting) using (cell);

-- What is the chance that k of a task's `n` attempts, drawn without replacement, include one of the `n_passed`?
-- That is the unbiased pass@k (Chen et al., 2021): 1 - C(n - n_passed, k) / C(n, k). Null if there were fewer than k.
create or replace macro any_of_k(n, n_passed, k) as
case
    when n < k then null
    when n - n_passed < k then 1
    else round(1 - exp(lgamma(n - n_passed + 1) - lgamma(n - n_passed - k + 1) - lgamma(n + 1) + lgamma(n - k + 1)), 12) + 0
end;

-- What is the success rate when labels, or tiers and labels, weigh equally however many tasks they have?
-- One row per `grp` and aggregate. `rates_name` names a table or CTE of `grp`, `label`, `tier`, `is_pooled`, `rate`,
-- `ci_low` and `ci_high`: one row per tier and label, and one with `is_pooled` per label.
create or replace macro balanced_rates(rates_name, labels_to_pool) as table
with parts as (
    select *
    from query_table(rates_name), unnest(['headline', 'label_balanced', 'cell_balanced']) as aggregates (aggregate)
    where
        rate is not null
        and is_pooled = case aggregate
            when 'headline' then list_contains(labels_to_pool::varchar[], label)
            else aggregate = 'label_balanced'
        end
),

weighted_parts as (
    select
        *,
        case
            when aggregate = 'cell_balanced' then 1 / count(*) over (partition by grp, aggregate)
            else 1 / count(distinct label) over (partition by grp, aggregate) / count(*) over (partition by grp, aggregate, label)
        end as share
    from parts
)

select
    grp,
    aggregate,
    list(distinct label) as labels,
    count(*) as n_cells,
    sum(share * rate order by label, tier) as balanced_rate,
    greatest(balanced_rate - summed_margin(share, rate, ci_low), 0) as balanced_low,
    least(balanced_rate + summed_margin(share, rate, ci_high), 1) as balanced_high
from weighted_parts
group by grp, aggregate;
