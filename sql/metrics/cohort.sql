-- The counted trials that a report was asked about.
-- One row per trial. `grp` packs the `--by` columns, and `is_excluded` applies the policy.
create or replace view cohort as
select
    *,
    is_excluded_under(coalesce(own_policy, getvariable('policy')), blame, is_forgeable, reward) as is_excluded
from selection
where is_counted;
