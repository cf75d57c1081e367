-- When did each group's trials end, and how?
-- One row per group, second and outcome, which is a blame, `passed`, or with no pass mark `scored`.
create or replace view trial_endings as
select unnest(grp), ended_at, outcome
from (
    select distinct
        grp,
        date_trunc('second', coalesce(finished_at, started_at)) as ended_at,
        coalesce(blame, if(is_success, 'passed', 'scored')) as outcome
    from cohort
    where coalesce(finished_at, started_at) is not null
)
order by grp, ended_at, outcome;
