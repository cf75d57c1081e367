-- How many transactions and how much gas did each group's NFTBench episodes use?
-- One row per group and resource, over the `n_measured` episodes that the policy keeps and that recorded it.
--: group = "How do results differ by kind of task?"
--: takes = ["where", "policy"]
with used as (
    select
        grp,
        is_excluded,
        case when trial.n_tool_calls is not null then 1 end as if_transcribed,
        map {
            -- A scripted agent's mined transactions are not tool calls, so its submissions cannot be counted.
            'submitted_txs': case when not trial.is_scripted then episode.submitted_txs * if_transcribed end,
            'effective_txs': episode.effective_txs,
            'simulations': episode.simulations * if_transcribed,
            'signing_calls': episode.signing_calls * if_transcribed,
            'gas_used': episode.gas_used * if_transcribed,
            'gas_unrecorded': episode.gas_unrecorded
        } as amounts
    from counted_trials($policy) as trial
    inner join nftbench_episodes as episode using (copy_id)
)

select unnest(grp), summaries.* exclude (grp, position), $policy as policy
from amount_summaries('used') as summaries
order by grp, position
