-- Which tools does the agent call, how often, and how often do they fail?
-- One row per group and tool, over all counted trials whatever the policy. `calls_per_trial` is over the trials whose
-- calls were recorded, which are `calls_known_share` of the group's. A call failed if the harness marked it so or it
-- exited with a code other than 0. Many logs mark only failures, so `n_failed` is a lower bound, and null if none is marked.
--: group = "What did the agent do?"
--: takes = ["where"]
with calls as (
    select copy_id, name as tool_name, duration_s, is_error, coalesce(recorded_exit_code, exit_code) as code
    from fact_tool_calls
    left join derived_exit_codes using (copy_id, seq)
    where actor = 'agent'
),

-- A harness may count calls without keeping them; such a trial says nothing of any one tool.
chosen as (
    select
        grp,
        copy_id,
        count(*) over (partition by grp) as n_all,
        count(*) filter (n_tool_calls = 0 or copy_id in (select copy_id from calls)) over (partition by grp) as n_recorded
    from selected
    where is_counted
)

select
    unnest(grp),
    tool_name as tool,
    count(*) as n_calls,
    count(*) / sum(count(*)) over (partition by grp) as share_of_calls,
    count(distinct copy_id) as n_trials,
    count(*) / n_recorded as calls_per_trial,
    n_recorded / n_all as calls_known_share,
    if(count(is_error) + count(code) > 0, count(*) filter (is_error or code <> 0), null) as n_failed,
    round(avg(duration_s), 6) as mean_s
from calls
inner join chosen using (copy_id)
group by grp, tool_name, n_all, n_recorded
order by grp, n_calls desc, tool_name
