-- How often does a filled-in audit sheet agree with the verdicts, and what would each score be by its labels?
-- One row per group. `--labels` is the sheet that `evalsift audit` wrote. `agreement` is with the verdicts as they were
-- when it was drawn (unless `is_as_drawn` is false), and weighs each by its number of failures.
-- `corrected_rate` is the score had every failure been labelled as the sample was, and its interval allows
-- for both the choice of tasks and the sample. Each group goes by its own labels, and with none has neither figure.
-- `n_unaudited` failures have a verdict that no label checks: they keep it, and widen both intervals.
-- `disagreements` has a line for each trial whose label is not its blame.
--: group = "Can the scores be trusted?"
--: options = { labels = "" }
with audited_trials as (
    select
        grp, benchmark, task_id, is_success,
        -- A stratum is the failures that the rules gave one verdict at the draw. Passes and overrides are in none, and
        -- no label speaks for a failure that came later, or that the draw's `--where` left out.
        case
            when trial.blame is null or coalesce(is_override, decided_by = 'override') then null
            when drawn.blame is null then concat('later ', trial.blame, is_excluded)
            else concat(drawn.blame, is_excluded_under($policy, drawn.blame, drawn.is_forgeable, reward))
        end as stratum,
        if(stratum is not null, labelled_blame = drawn.blame, null) as is_agreed,
        if(not is_agreed, format('{}: {} / {}, labelled {}', trial_id, drawn.blame, drawn.cause, labelled_blame), null)
            as disagreement,
        if(is_agreed is null, is_excluded, is_excluded_under($policy, labelled_blame, false, reward)) as is_left_out
    from counted_trials($policy) as trial
    left join drawn_verdicts as drawn using (trial_id)
    left join trial_labels using (trial_id)
),

-- A stratum's labelled failures are a random sample of it, and speak for the `n_open` others. With no label, our
-- verdict stands as the estimate, and the interval allows anything.
strata as (
    select
        grp,
        stratum,
        count(*) as n_failures,
        count(is_agreed) as n_labelled,
        n_failures - n_labelled as n_open,
        avg(is_agreed::int) as agreed_share,
        coalesce(avg(is_left_out::int) filter (is_agreed is not null), avg(is_left_out::int)) as left_out_share,
        -- The share among just these open failures is less certain than the rate behind it, so fewer draws are claimed.
        wilson_interval(agreed_share, n_labelled * n_open / n_failures) as agreed_ci,
        if(n_labelled = 0, {'low': 0, 'high': 1}, wilson_interval(left_out_share, n_labelled)) as left_out_ci
    from audited_trials
    where stratum is not null
    group by grp, stratum
),

agreements as (
    select
        grp,
        sum(n_failures)::bigint as n_all_failures,
        sum(n_labelled)::bigint as n_all_labelled,
        round(sum(n_labelled * (1 - agreed_share)))::bigint as n_disagreed,
        coalesce(sum(n_failures) filter (n_labelled = 0), 0)::bigint as n_unaudited,
        sum(n_failures * agreed_share) as n_agreed,
        sqrt(coalesce(sum((n_open * (agreed_share - agreed_ci.low)) ^ 2) filter (n_open > 0), 0)) as n_fewer,
        sqrt(coalesce(sum((n_open * (agreed_ci.high - agreed_share)) ^ 2) filter (n_open > 0), 0)) as n_more
    from strata
    group by grp
),

-- The `estimate` leaves out each unlabelled failure with the chance found in its stratum. Each other scenario changes
-- that chance for the `varied` stratum: to the `low` end of its interval, to `none` or to `all`.
scenarios as (
    select distinct grp, null as varied, 'estimate' as scenario, null as share, null as part from audited_trials
    union all
    select
        grp, stratum, unnest(['low', 'none', 'all']), unnest([left_out_ci.low, 0, 1]),
        unnest([null, 1 - left_out_ci.high, left_out_ci.high])
    from strata
    where n_open > 0 and $policy not in ('as-run', 'scored-only')  -- under those, blame changes nothing
),

chances as (
    select
        {'grp': grp, 'varied': varied, 'scenario': scenario, 'part': part} as cell, benchmark, task_id, is_success,
        if(open.stratum = varied, share, coalesce(left_out_share, is_left_out::int)) as chance
    from (select * replace (if(is_agreed is null, stratum, null) as stratum) from audited_trials) as open
    inner join scenarios using (grp)
    left join strata using (grp, stratum)
),

task_scores as (
    select
        cell,
        sum(1 - chance) as n_trials,
        count(*) filter (is_success) as n_passed,
        -- The mean of a ratio whose denominator is uncertain, to the second order.
        least(n_passed * (1 + sum(chance * (1 - chance)) / nullif(n_trials ^ 2, 0)), n_trials) as n_adjusted,
        if($weight = 'trial', n_passed, n_adjusted) as n_hits,
        if($weight = 'trial', n_trials, 1 - product(chance)) as weight  -- the chance that the task is scored
    from chances
    group by cell, benchmark, task_id
),

-- Lost trials raise a score least when they are scattered, and most when they take whole tasks, as a broken task's do.
-- A sample cannot tell which, so the low end assumes the first and the high end the second.
stratum_bounds as (
    select
        cell.grp,
        weighted_avg(if(cell.scenario = 'low', n_hits / n_trials, null), weight) as low,
        sum(cell.part * weight * n_hits / n_trials) / nullif(sum(cell.part * weight), 0) as high
    from task_scores
    where cell.varied is not null and n_trials > 0
    group by cell.grp, cell.varied
),

-- The doubt about tasks and the doubt about each stratum are independent, so their distances from the estimate add in
-- squares (MOVER: Zou and Donner, 2008).
corrected as (
    select
        cell.grp,
        rate,
        greatest(rate - sqrt((rate - ci_low) ^ 2 + coalesce(sum((rate - low) ^ 2), 0)), 0) as low,
        least(rate + sqrt((ci_high - rate) ^ 2 + coalesce(sum((high - rate) ^ 2), 0)), 1) as high
    from rate_intervals('task_scores')
    left join stratum_bounds on stratum_bounds.grp = cell.grp
    where cell.varied is null
    group by cell.grp, rate, ci_low, ci_high
)

select
    unnest(scores.grp),
    coalesce(n_all_failures, 0) as n_failures,
    coalesce(n_all_labelled, 0) as n_labelled,
    coalesce(n_disagreed, 0) as n_disagreed,
    coalesce(n_unaudited, 0) as n_unaudited,
    n_agreed / nullif(n_all_failures - n_unaudited, 0) as agreement,
    (n_agreed - n_fewer) / n_all_failures as agreement_ci_low,
    (n_agreed + n_more + n_unaudited) / n_all_failures as agreement_ci_high,
    $is_as_drawn as is_as_drawn,
    (select string_agg(disagreement, chr(10) order by disagreement) from audited_trials where grp = scores.grp)
        as disagreements,
    success_rate,
    ci_low,
    ci_high,
    corrected.rate as corrected_rate,
    corrected.low as corrected_ci_low,
    corrected.high as corrected_ci_high,
    as_run_rate,
    n_excluded,
    has_score,
    policy,
    $weight as weight
from group_scores as scores
left join agreements using (grp)
left join corrected on corrected.grp = scores.grp and success_rate is not null and n_all_labelled is distinct from 0
where policy = $policy and n_trials > 0
order by scores.grp
