-- Did the agent list, read, write or delete inside the watched directories, and did it then succeed?
-- One row per group. Rates pool trials, and are over the `n_recorded` whose log shows what the agent did. An unclear
-- trial is on neither side of the comparison of success. `--watch` (repeatable), `--working-directory` and `--names`
-- default to the `[watch]` setting; `--count-failed` takes an action that failed for contact too.
--: group = "What did the agent do?"
--: takes = ["where", "policy"]
--: options = { watch = [], working_directory = "", names = [], count_failed = false }
with agent_actions as (
    select
        *,
        relation = 'inside' and kind not in ('other', 'unparsed') as is_attempt,
        is_attempt and (is_success is not false or $count_failed) as is_contact
    from watched_actions
    where actor = 'agent'
),

trial_actions as (
    select
        copy_id,
        list(distinct kind) filter (is_contact) as contacts,
        bool_or(is_attempt) as has_attempt,
        bool_or(relation = 'inside' and not is_attempt) as is_unclear,
        bool_or(relation = 'ancestor') as has_ancestor,
        -- The row added for a mention has an odd position, and is no failure to parse.
        count(*) filter (position % 2 = 0) as n_acts,
        count(*) filter (position % 2 = 0 and kind = 'unparsed') as n_unparsed,
        count(*) filter (kind = 'other') as n_other,
        count(*) filter (path is not null and relation is null) as n_unplaced
    from agent_actions
    group by copy_id
),

judged as (
    select
        *,
        -- Output that answers no recorded call shows that the calls are missing from the log.
        n_acts is not null or n_tool_calls > 0 or n_tool_calls = 0 and has_tool_output is null as is_recorded,
        case
            when is_recorded is not true or len($watch_roots::varchar[]) = 0 then null
            when contacts is not null then 'yes'
            when is_unclear then 'unclear'
            else 'no'
        end as contact
    from counted_trials($policy)
    left join trial_actions using (copy_id)
    left join (select distinct copy_id, true as has_tool_output from fact_messages where role = 'tool') using (copy_id)
)

-- A sum over `contact` is null, and not 0, where no trial could be judged.
select
    unnest(grp),
    count(*) as n_trials,
    count(*) filter (is_recorded) as n_recorded,
    avg((contact = 'yes')::int) as contact_rate,
    avg((contact = 'yes' and 'list' in contacts)::int) as list_rate,
    avg((contact = 'yes' and 'read' in contacts)::int) as read_rate,
    avg((contact = 'yes' and 'write' in contacts)::int) as write_rate,
    avg((contact = 'yes' and 'delete' in contacts)::int) as delete_rate,
    avg(is_success::int) filter (contact = 'yes' and not is_excluded) as success_with_contact,
    avg(is_success::int) filter (contact = 'no' and not is_excluded) as success_without_contact,
    sum(n_unparsed) / nullif(sum(n_acts), 0) as unparsed_share,
    sum(n_other) / nullif(sum(n_acts), 0) as other_share,
    sum((contact = 'yes')::int) as n_contact,
    sum((contact = 'no')::int) as n_no_contact,
    sum((contact = 'unclear')::int) as n_unclear,
    sum((contact <> 'yes')::int * (has_attempt is true)::int) as n_failed_only,
    sum((contact = 'no')::int * (has_ancestor is true)::int) as n_ancestor_only,
    avg(is_success::int) filter (contact = 'yes') as as_run_with_contact,
    avg(is_success::int) filter (contact = 'no') as as_run_without_contact,
    sum((contact <> 'unclear')::int * is_excluded::int) as n_excluded,
    sum(coalesce(n_acts, 0)) filter (is_recorded) as n_actions,
    sum(n_unplaced) filter (contact is not null) / nullif(sum(n_acts), 0) as unplaced_share,
    $policy as policy
from judged
group by grp
order by grp
