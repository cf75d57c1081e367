-- What did the audit find among the failures that got each verdict?
-- One row per group and stratum. The labelled failures are a random sample of the stratum, and speak for the `n_open`
-- others. With no label, our verdict stands as the estimate, and the interval allows anything.
--: keep = true
create or replace view audit_strata as
with counts as (
    select
        grp,
        stratum,
        count(*) as n_failures,
        count(is_agreed) as n_labelled,
        n_failures - n_labelled as n_open,
        avg(is_agreed::int) as agreed_share,
        coalesce(avg(is_left_out::int) filter (is_agreed is not null), avg(is_left_out::int)) as left_out_share
    from audited_trials
    where stratum is not null
    group by grp, stratum
)

select
    *,
    -- The share among just these open failures is less certain than the rate behind it, so fewer draws are claimed.
    wilson_interval(agreed_share, n_labelled * n_open / n_failures) as agreed_ci,
    case
        when getvariable('policy') in ('as-run', 'scored-only') then null  -- blame changes nothing
        when n_labelled = 0 then {'low': 0, 'high': 1}
        else wilson_interval(left_out_share, n_labelled)
    end as left_out_ci
from counts;
