-- Where does the wall time go?
-- One row per group and phase that has a time, over all counted trials whatever the policy; `trial` is the whole.
-- `share_of_time` is of the whole time of those same trials. Trials that ran side by side each count in full.
--: group = "What did it cost?"
--: takes = ["where"]
with spans as (
    select
        grp,
        duration_s as whole_s,
        unnest([1, 2, 3, 4, 5]) as position,
        unnest([environment_setup_s, agent_setup_s, agent_s, verifier_s, duration_s]) as seconds
    from selected
    where is_counted
)

select
    unnest(grp),
    ['environment_setup', 'agent_setup', 'agent', 'verifier', 'trial'][position] as phase,
    count(seconds) as n_trials,
    count(seconds) / count(*) as time_known_share,
    round(sum(seconds), 6) as total_s,
    round(sum(seconds) filter (whole_s is not null) / nullif(sum(whole_s) filter (seconds is not null), 0), 9)
        as share_of_time,
    round(avg(seconds), 6) as mean_s,
    median(seconds) as median_s,
    quantile_cont(seconds, 0.9) as p90_s,
    max(seconds) as max_s
from spans
group by grp, position
having count(seconds) > 0 or position = 5
order by grp, position
