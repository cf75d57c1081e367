-- What must stand beside each group's score?
-- One row per group that has a score. Each figure is null unless it matters:
--   `unknown_excluded_score` is the score without the failures of unknown blame, if that is five points away or would
--   overtake another group. Those failures most often ended with `unknown_signature`.
--   `no_answer_share` is the share of trials that gave no answer to grade, if it is a twentieth or more.
--   `other_extraction_rate` is the success rate by another of the harness's extractions, if it is a point away.
with failures as (
    select
        *,
        if(blame = 'unknown' and not is_excluded, count(*) over (partition by grp, failure_group, is_excluded), 0) as n_alike,
        cause in ('output_limit', 'reasoning_only', 'format_error', 'no_answer', 'no_model_response') and not is_excluded
            as is_unanswered
    from counted_trials($policy)
    where blame is not null
),

commonest as (
    select
        grp,
        max(n_alike) as n_unknown_alike,
        arg_min(signature, (-n_alike, failure_group)) filter (n_alike > 0) as unknown_signature,
        count(*) filter (is_unanswered) as n_unanswered,
        mode(cause order by cause) filter (is_unanswered) as no_answer_cause,
        mode(other_extraction order by other_extraction) filter (other_extraction is not null) as other_extraction
    from failures
    group by grp
),

other_passes as (
    select grp, count(*) as n_kept, count(*) filter (other.value >= pass_mark) as n_other_passes
    from counted_trials($policy) as trial
    inner join commonest using (grp)
    left join (select copy_id, scorer, value from fact_scores where key is null and step is null) as other
        on other.copy_id = trial.copy_id and other.scorer = commonest.other_extraction
    where not is_excluded and commonest.other_extraction is not null
    group by grp, benchmark, task_id
),

scores as (
    select *, if(ranked_by = 'success_rate', unknown_excluded_rate, unknown_excluded_mean) as known_score
    from group_scores
    left join commonest using (grp)
    left join (select grp, weighted_rate(n_other_passes, n_kept, $weight) as other_rate from other_passes group by grp)
        using (grp)
    where policy = $policy and has_score
),

overtakers as (
    select own.grp
    from scores as own
    semi join scores as rival
        on rival.peers = own.peers and rival.is_ranked and rival.best_first < own.best_first
        and rival.best_first > round(if(own.is_lower_better, own.known_score, -own.known_score), 12)
    where own.is_ranked and own.n_unknown_scored > 0
)

select
    unnest(grp),
    -- On another scale than 0 to 1, five points are a twentieth of the score.
    case
        when grp in (from overtakers) or round(abs(known_score - ranked_score), 12)
            > if(ranked_by = 'success_rate' or has_partial_credit, 0.05 - 1e-9, 0.05 * abs(ranked_score)) then known_score
    end as unknown_excluded_score,
    grp in (from overtakers) as is_rank_undecided,
    n_unknown_scored,
    n_unknown_alike,
    unknown_signature,
    case when n_unanswered >= greatest(3, n_trials / 20) then n_unanswered / n_trials end as no_answer_share,
    n_unanswered,
    no_answer_cause,
    case when abs(other_rate - ranked_score) >= 0.01 then other_rate end as other_extraction_rate,
    other_extraction
from scores
order by grp
