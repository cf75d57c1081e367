-- What would each group score, given the chance that an unlabelled failure of each stratum would be left out?
-- One row per group and scenario. The `estimate` takes those chances from the audit. Each other scenario changes that
-- of the `varied` stratum: to the `low` end of its interval, to `none` or to `all`. The score is `total / weight`.
--: keep = true
create or replace view audit_scenarios as
with kinds_of_trial as (
    select
        grp,
        hash(benchmark, task_id) as task_key,
        case when is_agreed is null then stratum end as stratum,
        is_left_out,
        count(*) as n,
        count(*) filter (is_success) as n_passed
    from audited_trials
    group by all
),

scenarios as (
    select distinct grp, null as varied, 'estimate' as scenario, null as share from kinds_of_trial
    union all
    select grp, stratum, unnest(['low', 'none', 'all']), unnest([left_out_ci.low, 0, 1])
    from audit_strata
    where n_open > 0 and left_out_ci is not null
),

chances as (
    select
        grp, varied, scenario, task_key, n, n_passed,
        if(stratum = varied, share, coalesce(left_out_share, is_left_out::int)) as chance
    from kinds_of_trial
    inner join scenarios using (grp)
    left join audit_strata using (grp, stratum)
),

task_scores as (
    select
        grp,
        varied,
        scenario,
        sum(n * (1 - chance)) as n_kept,
        coalesce(sum(n_passed) / nullif(n_kept, 0), 0) as plain_rate,
        -- The mean of a ratio whose denominator is uncertain, to the second order.
        least(plain_rate * (1 + coalesce(sum(n * chance * (1 - chance)) / nullif(n_kept ^ 2, 0), 0)), 1) as mean_rate,
        if(getvariable('weight') = 'trial', plain_rate, mean_rate) as rate,
        if(getvariable('weight') = 'trial', n_kept, 1 - product(chance ^ n)) as task_share  -- the chance that it is scored
    from chances
    group by grp, varied, scenario, task_key
)

select
    grp,
    varied,
    scenario,
    sum(task_share * rate) as total,
    sum(task_share) as weight,
    least(sum(n_kept), effective_draws(rate, task_share)) as n_draws
from task_scores
group by grp, varied, scenario;
