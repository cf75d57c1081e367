-- What is each system's one score on a suite such as MMLU, and is it the harness's own?
-- One row per suite, group, metric and `average`: `macro` weighs subjects equally, and `micro` questions. Suites are
-- those that the harness names. With `--subject COLUMN` each benchmark is a suite of that column's values, and with
-- `--subject benchmark` the selected benchmarks are one. There is no score unless every subject has one, and lower
-- is better in all or in none. A task with no subject is left out.
-- `is_reproduced` says whether this average, as run, is the harness's `reported_rate`. Intervals hold the subjects fixed.
--: group = "How good is each system?"
--: by = ["system"]
--: options = { subject = "" }
with members as (
    select
        grp,
        case $subject when '' then figure.group_name when 'benchmark' then 'all' else benchmark end as suite,
        figure.scorer as metric,
        avg(figure.value) as reported,
        max(figure.n_trials) as n_reported,
        max(n_planned) as n_planned
    from (select distinct grp, benchmark, run_id, metric_name from selected where is_counted) as run
    left join run_copies using (run_id)
    left join reported_scores as figure
        on $subject = '' and figure.metric = 'suite' and figure.run_id = run.run_id and figure.scorer = metric_name
    where suite is not null and ($subject = '' or (to_json(grp) ->> $subject) is not null)
    group by all
),

subjects as (
    select
        members.*,
        scores.* exclude (grp, metric),
        {by} as whole,
        average,
        -- The suite's subjects are those that any rival has.
        coalesce(nullif($subject, ''), 'recorded_benchmark') as subject_column,
        count(distinct peers) over (
            partition by suite, members.metric, json_merge_patch(to_json(peers), json_object('benchmark', null, subject_column, null))
        ) as n_in_suite,
        bool_and(ranked_by = 'success_rate') over (partition by suite, members.metric) as is_rate,
        if(is_rate, [success_rate, ci_low, ci_high], [mean_reward, mean_reward_ci_low, mean_reward_ci_high]) as estimate,
        if(average = 'macro', 1, size) / sum(if(average = 'macro', 1, size)) over one_score as share,
        if(average = 'macro', 1, as_run_size) as as_run_weight
    from members
    inner join (from group_scores where policy = $policy) as scores using (grp)
    inner join (
        select grp, sum(task_weight(n_scored, $weight)) as size, sum(task_weight(n_trials, $weight)) as as_run_size
        from task_counts
        where policy = $policy
        group by grp
    ) using (grp)
    cross join unnest(['macro', 'micro']) as averages (average)
    window one_score as (partition by {by}, suite, members.metric, average)
),

totals as (
    select
        whole,
        suite,
        metric,
        average,
        count(*) as n_subjects,
        sum(columns('^n_(tasks|trials|excluded)$'))::bigint,
        bool_and(has_score) and (sum(n_planned) < max(n_reported)) is not true
            and bool_and(is_lower_better) = bool_or(is_lower_better)
            and count(*) = max(n_in_suite) as is_complete,
        sum(share * estimate[1]) as mean,
        if(count(estimate[2]) = count(*), summed_margin(share, estimate[1], estimate[2]), null) as below,
        if(count(estimate[3]) = count(*), summed_margin(share, estimate[1], estimate[3]), null) as above,
        weighted_avg(if(is_rate, as_run_rate, as_run_mean_reward), as_run_weight) as as_run_mean,
        weighted_avg(as_run_mean_reward, as_run_weight) as recomputed,
        avg(reported) as reported,
        if(bool_and(is_rate), 'success_rate', 'mean_reward') as ranked_by,
        bool_and(is_lower_better) as is_lower_better
    from subjects
    group by whole, suite, metric, average
)

select
    suite,
    unnest(whole),
    metric,
    average,
    n_subjects,
    n_tasks,
    n_trials,
    n_excluded,
    if(is_complete, mean, null) as score,
    score - below as ci_low,
    score + above as ci_high,
    if(is_complete, as_run_mean, null) as as_run_score,
    reported as reported_rate,
    abs(recomputed - reported) < 5e-5 as is_reproduced,
    ranked_by,
    is_lower_better,
    $policy as policy,
    $weight as weight
from totals
order by suite, metric, average, round(if(is_lower_better, score, -score), 12), whole
