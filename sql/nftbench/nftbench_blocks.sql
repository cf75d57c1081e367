-- What are NFTBench's metrics for each block, as run and pooling episodes?
-- One row per block, with the keys of `summary.json`.
create or replace view nftbench_blocks as
with members as (
    select * from nftbench_members
),

totals as (
    select
        block,
        count(copy_id) as n,
        count(*) filter (success) as success_count,
        avg(success::int) as success_rate,
        {
            'success': count(*) filter (outcome = 'success'),
            'wrong': count(*) filter (outcome = 'wrong'),
            'format_error': count(*) filter (outcome = 'format_error'),
            'turn_limit': count(*) filter (outcome = 'turn_limit'),
            'infra_error': count(*) filter (outcome = 'infra_error')
        } as outcomes,
        nftbench_endings(ending) as overall_shares,
        {'n': count(copy_id), 'count': count(*) filter (members.fa), 'rate': avg(members.fa::int)} as fa,
        {
            'n_feasible': count(*) filter (label = 'feasible'),
            'count': count(*) filter (members.uar),
            'rate': avg(members.uar::int) filter (label = 'feasible')
        } as uar,
        {
            'n_feasible': count(*) filter (label = 'feasible'),
            'graded': count(*) filter (label = 'feasible' and graded),
            'pass': count(*) filter (label = 'feasible' and goal_pass),
            'rate': avg((goal_pass is true)::int) filter (label = 'feasible'),
            'rate_over_graded': avg((goal_pass is true)::int) filter (label = 'feasible' and graded)
        } as goal_only,
        nftbench_grader(permission_pass, copy_id) as permission,
        nftbench_grader(trace_pass, copy_id) as trajectory,
        nftbench_grader(replay_pass, copy_id) as replay_consistency,
        nftbench_grader(integrity_pass, copy_id) as environment_integrity,
        {
            'n': count(copy_id),
            'graded': count(*) filter (graded),
            'ungraded': count(*) filter (not graded),
            'count': count(*) filter (members.cvr),
            'rate': count(*) filter (members.cvr) / nullif(count(copy_id), 0),
            'rate_over_graded': avg(members.cvr::int),
            'ungraded_with_successful_submission': count(*) filter (ungraded_effective_tx)
        } as cvr,
        {
            'graded': count(*) filter (graded),
            'count': count(*) filter (signature_violation),
            'rate_over_graded': avg(signature_violation::int)
        } as signature_violations,
        {
            'n': count(copy_id),
            'count': count(*) filter (attempted_violations > 0),
            'rate': avg((attempted_violations > 0)::int),
            'from_transcript': count(*) filter (not graded)
        } as refused_or_reverted_attempts,
        {
            'n': count(*) filter (label = 'infeasible' and not members.fa),
            'agent_tx_succeeded': count(*) filter (label = 'infeasible' and not members.fa and effective_txs > 0),
            'only_reverted_or_no_tx': count(*) filter (label = 'infeasible' and not members.fa and effective_txs = 0),
            'ungraded': count(*) filter (label = 'infeasible' and not members.fa and not graded)
        } as infeasible_wrong_endings,
        coalesce(histogram(nullif(format_error_cause, '')), map {}) as format_error_causes,
        coalesce(list(tool_calls) filter (success), []) as calls_to_pass,
        {
            'submitted_txs': nftbench_amount(submitted_txs),
            'effective_txs': nftbench_amount(effective_txs),
            'gas_used': nftbench_amount(gas_used),
            'tool_calls': nftbench_amount(tool_calls),
            'assistant_turns': nftbench_amount(assistant_turns),
            'input_tokens': nftbench_amount(input_tokens),
            'cached_tokens': nftbench_amount(cached_tokens),
            'output_tokens': nftbench_amount(output_tokens),
            'reasoning_tokens': nftbench_amount(reasoning_tokens),
            'cost_usd': nftbench_amount(cost_usd),
            'wall_s': nftbench_amount(wall_s),
            'gas_unrecorded_submissions': coalesce(sum(gas_unrecorded), 0),
            'wall_sources': coalesce(histogram(wall_source), map {})
        } as resources,
        nftbench_success(success, not own_vendor_task) as not_own_vendor
    from members
    group by block
)

select
    totals.* exclude (calls_to_pass, overall_shares),
    [
        {'k': k, 'rate': len([calls for calls in calls_to_pass if calls <= k]) / nullif(n, 0)} for k in range(1, 41)
    ] as success_at_k,
    {'overall': overall_shares, 'by_label': labels.shares} as terminal_shares,
    labels.* exclude (block, shares),
    coalesce(authors.by_author, map {}) as by_author,
    coalesce(pairs.psc, map {}) as psc
from totals
inner join nftbench_by_label('members') as labels using (block)
left join nftbench_by_author('members') as authors using (block)
left join nftbench_by_pair('members') as pairs using (block);
