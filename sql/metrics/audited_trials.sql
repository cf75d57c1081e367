-- What does an audit's sheet say of each trial? `audit_labels` has the `labelled_blame` of each `trial_id` in it.
-- One row per counted trial. A `stratum` is the failures that the rules gave one verdict, and is null for the rest:
-- passes, and failures whose verdict is the user's own override. `is_left_out` is the policy's view of the label, or
-- where there is none, of our verdict.
create or replace view audited_trials as
select
    grp,
    benchmark,
    task_id,
    is_success,
    case when decided_by <> 'override' then blame || if(is_excluded, ', excluded', '') end as stratum,
    case when stratum is not null then labelled_blame = blame end as is_agreed,
    if(
        is_agreed is not null,
        is_excluded_under(getvariable('policy'), labelled_blame, false, reward),
        is_excluded
    ) as is_left_out
from cohort
left join audit_labels using (trial_id);
