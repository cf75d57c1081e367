-- What is each group's success rate when labels and tiers weigh equally, however many tasks they have?
-- One row per group and aggregate. `label_balanced` averages the labels' rates, and `cell_balanced` those of the tier and
-- label cells that have a trial. `headline` averages each label over tiers and then the labels, except that
-- `--pooled-labels` are pooled over tiers. `headline` and `label_balanced` are null if a label is missing: by default
-- any label of the benchmark, else one of `--labels`.
--: group = "How do results differ by kind of task?"
--: options = { pooled_labels = ["needs_clarification"], labels = [] }
with labelled as (
    select grp, benchmark, source, task_id, label, tier, is_success, is_excluded
    from counted_trials($policy)
    where label is not null and (len($labels::varchar[]) = 0 or list_contains($labels::varchar[], label))
),

passes as (
    select
        {'grp': grp, 'label': label, 'tier': case when not is_pooled then tier end, 'is_pooled': is_pooled} as cell,
        benchmark,
        task_id,
        is_success as is_hit,
        is_excluded
    from labelled, unnest([false, true]) as poolings (is_pooled)
),

kept_rates as (
    select unnest(cell), rate, ci_low, ci_high, as_run_rate, n_trials, n_excluded, n_tasks from hit_rates('passes', $weight)
),

run_rates as (
    select * replace (as_run_rate as rate) from kept_rates
),

benchmark_labels as (
    select benchmark, label from tasks where label is not null
    union
    select distinct benchmark, unnest(map_keys(label_endings))
    from labelled
    inner join builtin_endings() using (source)
    where map_contains(label_endings, label)
),

needed_labels as (
    select
        grp,
        case when len($labels::varchar[]) > 0 then $labels::varchar[] else list(distinct label) end as needed
    from (select distinct grp, benchmark from labelled)
    inner join benchmark_labels using (benchmark)
    group by grp
),

totals as (
    select grp, sum(n_trials)::bigint as n_trials, sum(n_excluded)::bigint as n_excluded, sum(n_tasks)::bigint as n_tasks
    from kept_rates
    where is_pooled
    group by grp
),

aggregates as (
    select
        grp,
        aggregate,
        coalesce(kept.n_cells, 0) as n_cells,
        list_sort([each for each in needed if not list_contains(coalesce(kept.labels, []), each)]) as missing,
        case when aggregate = 'cell_balanced' or len(missing) = 0 then kept end as estimate,
        case when aggregate = 'cell_balanced' or list_has_all(as_run.labels, needed) then as_run.balanced_rate end as as_run_rate
    from balanced_rates('run_rates', $pooled_labels) as as_run
    left join balanced_rates('kept_rates', $pooled_labels) as kept using (grp, aggregate)
    inner join needed_labels using (grp)
)

select
    unnest(grp),
    aggregate,
    n_trials,
    n_excluded,
    n_tasks,
    n_cells,
    estimate.balanced_rate as success_rate,
    estimate.balanced_low as ci_low,
    estimate.balanced_high as ci_high,
    as_run_rate,
    has_score,
    nullif(array_to_string(missing, '; '), '') as missing_labels,
    $policy as policy,
    $weight as weight
from aggregates
inner join totals using (grp)
inner join (select grp, has_score from group_scores where policy = $policy) using (grp)
order by grp, list_position(['headline', 'label_balanced', 'cell_balanced'], aggregate)
