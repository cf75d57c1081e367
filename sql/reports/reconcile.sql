-- How does our figure for each run compare with the harness's own, and which trials explain the gap?
-- One row per mean or pass@k that a harness printed. `recomputed_rate` counts the files as the harness did, over `all`,
-- `scored`, `valid` or `planned` trials; `success_rate` is ours, or `mean_reward` where systems are ranked by that.
-- The `discrepancies` report lists every trial behind a gap.
--: group = "Can the scores be trusted?"
--: by = false
with explanations as (
    select
        run_id,
        coalesce(part, '') as part,
        commonest_first(kind) as kinds,
        shortened(list(trial_name order by kind, trial_name), 5) as trials
    from report_discrepancies
    group by all
)

select
    run,
    nullif(part, '') as part,
    metric,
    reported as reported_rate,
    rule.value as recomputed_rate,
    case when reported is not null then coalesce(not rule.is_off, false) end as is_reproduced,
    coalesce(rule.name, denominator) as denominator,
    ours as success_rate,
    as_run as as_run_rate,
    our_mean as mean_reward,
    if(our_mean is null, 'success_rate', 'mean_reward') as ranked_by,
    round(coalesce(our_mean, ours) - reported, 12) + 0 as difference,
    n_reported,
    figure.n_trials,
    n_excluded,
    concat_ws(
        '; ',
        case
            when figure.n_trials = 0 then 'no finished trial was found'
            when not is_reproduced then 'the summary does not follow from the trials found'
        end,
        kinds,
        case when is_reweighted and abs(difference) >= 5e-5 then 'tasks have unequal attempts (see --weight)' end
    ).nullif('') as explanation,
    trials,
    $policy as policy,
    $weight as weight
from reconciled_scores as figure
inner join runs using (run_id)
left join explanations using (run_id, part)
where run_id in (select run_id from selected) or runs.n_trials + n_uncounted = 0
order by runs.run, figure.part, k nulls first, figure.figure
