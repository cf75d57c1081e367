-- What would each group score had every failure been labelled as the audit's sample was, and how sure is that?
-- One row per group. The doubt about tasks and the doubt about each stratum are independent, so their distances from
-- the estimate add in squares (MOVER: Zou and Donner, 2008).
create or replace view corrected_rates as
with estimates as (
    select grp, total / nullif(weight, 0) as rate, wilson_interval(rate, n_draws) as task_ci
    from audit_scenarios
    where scenario = 'estimate'
),

-- Lost trials raise a score least when they are scattered, and most when they take whole tasks, as a broken task's do.
-- A sample cannot tell which, so the low end assumes the first and the high end the second.
stratum_bounds as (
    select
        grp,
        any_value(total / nullif(weight, 0)) filter (scenario = 'low') as low,
        sum(part * total) / nullif(sum(part * weight), 0) as high
    from (
        select *, case scenario when 'all' then left_out_ci.high when 'none' then 1 - left_out_ci.high end as part
        from audit_scenarios
        inner join audit_strata using (grp)
        where stratum = varied
    )
    group by grp, varied
)

select
    grp,
    rate,
    greatest(rate - sqrt((rate - task_ci.low) ^ 2 + coalesce(sum((rate - low) ^ 2), 0)), 0 * rate) as low,
    least(rate + sqrt((task_ci.high - rate) ^ 2 + coalesce(sum((high - rate) ^ 2), 0)), 1 + 0 * rate) as high
from estimates
left join stratum_bounds using (grp)
group by grp, rate, task_ci;
