-- How often is a condition true of each group's trials? `--of` is any true-or-false SQL over the columns of `trials`.
-- One row per group. `rate` is over the trials that the policy scores, with the same weights and interval as a score.
-- Where the condition is null, as on a count that the log does not give, the trial is in `n_not_known` and in no rate.
-- A trial with no blame, cause, rule, error or ending is known to have none.
--: group = "What did the agent do?"
--: options = { of = "is_success", cluster = "" }
with as_stored as (
    select copy_id, (
{of}
    ) as is_true
    from all_trials as trials
),

with_none_named as (
    select copy_id, (
{of}
    ) as is_true
    from (
        select * replace (
            coalesce(blame, 'none') as blame, coalesce(cause, 'none') as cause, coalesce(rule, 'none') as rule,
            coalesce(error_type, '') as error_type, coalesce(error_message, '') as error_message,
            coalesce(ending, 'no_ending') as ending
        )
        from all_trials
    ) as trials
),

judged as (
    select grp as cell, benchmark, task_id, is_excluded, coalesce(as_stored.is_true, with_none_named.is_true) as is_hit
    from counted_trials($policy)
    inner join as_stored using (copy_id)
    inner join with_none_named using (copy_id)
)

select
    unnest(cell),
    n_trials,
    n_excluded,
    n_not_known,
    n_hits as n_with,
    n_misses as n_without,
    n_tasks,
    rate,
    ci_low,
    ci_high,
    as_run_rate,
    $policy as policy,
    $weight as weight
from hit_rates('judged', $weight, skips_nulls := true)
order by cell
