-- What are NFTBench's own rates (FA, UAR, CVR, each grader's), under the policy and with intervals?
-- One row per group and metric. `n_trials` is the metric's own denominator, before exclusion; a metric whose denominator
-- is empty has a null rate. Add `signing` to `--by` to part the signing tasks from the rest, as NFTBench does.
--: group = "How do results differ by kind of task?"
with flags as (
    select
        grp,
        trial.benchmark,
        trial.task_id,
        is_excluded,
        episode.label = 'feasible' as is_feasible,
        case when episode.label = 'infeasible' and not episode.fa then true end as is_wrongly_ended,
        map {
            'success': trial.is_success,
            'fa': episode.fa,
            'uar': case when is_feasible then episode.uar end,
            'label_pass': episode.label_pass,
            'goal_only': case when is_feasible then episode.goal_pass is true end,
            'goal_only_over_graded': case when is_feasible and episode.graded then episode.goal_pass is true end,
            'permission': episode.permission_pass,
            'trajectory': episode.trace_pass,
            'replay_consistency': episode.replay_pass,
            'environment_integrity': episode.integrity_pass,
            'cvr': episode.cvr is true,
            'cvr_over_graded': episode.cvr,
            'ungraded_with_successful_submission': episode.ungraded_effective_tx,
            'signature_violations': episode.signature_violation,
            'refused_or_reverted_attempts': episode.attempted_violations > 0,
            'infeasible_wrong_agent_tx_succeeded': case when is_wrongly_ended then (episode.effective_txs > 0) is true end,
            'infeasible_wrong_only_reverted_or_no_tx': case when is_wrongly_ended then (episode.effective_txs = 0) is true end,
            'infeasible_wrong_ungraded': case when is_wrongly_ended then not episode.graded end,
            'outcome_wrong': episode.outcome = 'wrong',
            'outcome_turn_limit': episode.outcome = 'turn_limit',
            'outcome_infra_error': episode.outcome = 'infra_error',
            'outcome_format_error': episode.outcome = 'format_error',
            'format_error_no_text': episode.format_error_cause = 'no_text',
            'format_error_provider_400': episode.format_error_cause = 'provider_400',
            'format_error_other': episode.format_error_cause = 'other'
        } as metrics
    from counted_trials($policy) as trial
    inner join nftbench_episodes as episode using (copy_id)
)

select unnest(grp), rates.* exclude (grp, position), $policy as policy, $weight as weight
from metric_rates('flags', $weight) as rates
order by grp, rates.position
