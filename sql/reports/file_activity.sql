-- Did the agent list, read, write or delete inside the watched directories, and did it then succeed?
-- One row per group. Rates pool trials, and are over the `n_recorded` whose log shows what the agent did. An unclear
-- trial is on neither side of the comparison of success. `--watch` (repeatable), `--working-directory` and `--names`
-- default to the `[watch]` setting; `--count-failed` takes an action that failed for contact too.
--: group = "What did the agent do?"
--: by = ["benchmark", "system"]
--: options = { watch = [], working_directory = "", names = [], count_failed = false }
with counts as (
    select
        grp,
        count(*) as n_trials,
        count(*) filter (is_recorded) as n_recorded,
        nullif(count(contact), 0) as n_judged,
        count(*) filter (contact = 'yes') as n_contact,
        count(*) filter (contact = 'unclear') as n_unclear,
        count(*) filter (contact = 'no') as n_no_contact,
        count(*) filter (has_listed) as n_listed,
        count(*) filter (has_read) as n_read,
        count(*) filter (has_written) as n_written,
        count(*) filter (has_deleted) as n_deleted,
        count(*) filter (contact <> 'yes' and n_attempts > 0) as n_failed_only,
        count(*) filter (contact = 'no' and n_on_ancestor > 0) as n_ancestor_only,
        avg(is_success::int) filter (contact = 'yes' and not is_excluded) as success_with_contact,
        avg(is_success::int) filter (contact = 'no' and not is_excluded) as success_without_contact,
        avg(is_success::int) filter (contact = 'yes') as as_run_with_contact,
        avg(is_success::int) filter (contact = 'no') as as_run_without_contact,
        count(*) filter (contact in ('yes', 'no') and is_excluded) as n_excluded,
        sum(n_actions)::bigint as n_all_actions,
        sum(n_unparsed) as n_all_unparsed,
        sum(n_other) as n_all_other,
        sum(n_unplaced) as n_all_unplaced
    from file_contacts
    group by grp
)

select
    unnest(grp),
    n_trials,
    n_recorded,
    n_contact / n_judged as contact_rate,
    n_listed / n_judged as list_rate,
    n_read / n_judged as read_rate,
    n_written / n_judged as write_rate,
    n_deleted / n_judged as delete_rate,
    success_with_contact,
    success_without_contact,
    n_all_unparsed / nullif(n_all_actions, 0) as unparsed_share,
    n_all_other / nullif(n_all_actions, 0) as other_share,
    if(n_judged > 0, n_contact, null) as n_contact,
    if(n_judged > 0, n_no_contact, null) as n_no_contact,
    if(n_judged > 0, n_unclear, null) as n_unclear,
    if(n_judged > 0, n_failed_only, null) as n_failed_only,
    if(n_judged > 0, n_ancestor_only, null) as n_ancestor_only,
    as_run_with_contact,
    as_run_without_contact,
    if(n_judged > 0, n_excluded, null) as n_excluded,
    if(n_recorded > 0, coalesce(n_all_actions, 0), null) as n_actions,
    if(n_judged > 0, n_all_unplaced / nullif(n_all_actions, 0), null) as unplaced_share,
    getvariable('policy') as policy
from counts
order by grp;
