-- Which ranks could each group take under any policy, however its excluded and unknown trials would have ended?
-- One row per group that some policy ranks. `always_above` names the nearest of the groups that it beats regardless.
create or replace view rank_ranges as
with ranges as (
    select
        grp,
        peers,
        contender_name(grp) as name,
        round(min(least(as_run_rate, infra_hit_dropped_rate)), 12) as lowest,
        round(max(greatest(all_passed_rate, unknown_passed_rate)), 12) as highest
    from policy_rates
    where ranked_by = 'success_rate'  -- a reward on another scale has no best case
    group by grp, peers
    having bool_or(is_ranked)
)

select
    own.grp,
    1 + count(*) filter (other.lowest > own.highest) as best_rank,
    1 + count(*) filter (other.highest > own.lowest and other.grp is distinct from own.grp) as worst_rank,
    count(*) filter (own.lowest > other.highest) as n_below,
    array_to_string(arg_min(other.name, (-other.highest, other.name), 3) filter (own.lowest > other.highest), '; ')
        || if(n_below > 3, format(' and {} more', n_below - 3), '') as always_above
from ranges as own
inner join ranges as other using (peers)
group by own.grp;
