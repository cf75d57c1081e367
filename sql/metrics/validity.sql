-- Can each group's score be trusted?
-- One row per group, with the counts behind its `status`. It goes by blame, so no policy can hide a broken run.
-- `has_score` is false where the rates would be read as a result but are not one, since most trials gave none.
--: keep = true
create or replace view validity as
with disputes as (
    select grp, list(distinct message order by message) as conflict_messages
    from group_runs
    inner join conflicts using (benchmark, system, run_id)
    group by grp
),

signs as (
    select
        *,
        getvariable('invalid_threshold') - 1e-12 as threshold,
        coalesce(lost_share >= threshold, false) as has_many_lost,
        coalesce(unknown_share >= threshold, false) as has_many_unknown,
        coalesce(n_doubtful / nullif(n_not_lost, 0) >= threshold, false) as has_many_doubtful,
        -- The policy scores lost trials as failures, even if a rerun made them up.
        coalesce(n_lost_but_scored / nullif(n_scored, 0) >= threshold, false) as scores_many_lost,
        -- With no pass mark, a trial that has a reward is never lost, even if an outage cut it short.
        coalesce(n_hit_but_rewarded / nullif(n_scored, 0) >= threshold, false) as scores_many_hit,
        n_owed > 0 and n_unfinished + n_missing > 0 as is_unfinished,
        least(n_tasks, n_tested_tasks) as n_covered_tasks,
        n_results = 0 or n_without_result > n_results as lacks_results,
        lacks_results and n_rewarded = 0 and (n_results = 0 or n_not_lost > n_results) as is_unscorable,
        -- A group that `--by` gives no rivals, such as a tier, is its own `peers`.
        not lacks_results and lost_share <= 0.5 and not is_baseline and peers <> to_json(grp)::varchar as may_rank
    from group_losses
    inner join group_coverage using (grp)
    left join disputes using (grp)
)

select
    * exclude (threshold),
    n_tasks / n_benchmark_tasks as coverage,
    coverage < getvariable('min_coverage') as has_few_tasks,
    has_score(lacks_results, n_tasks) as has_score,
    is_ranked(may_rank, n_tasks, n_benchmark_tasks) as is_ranked,
    case
        when is_unscorable or is_terminated or has_many_lost or conflict_messages is not null then 'invalid'
        when is_baseline then 'baseline'
        when has_many_unknown or scores_many_lost or scores_many_hit or n_in_outage > 0 then 'suspect'
        when has_many_doubtful then 'suspect'
        when is_unfinished or n_covered_tasks < n_benchmark_tasks then 'partial'
        else 'valid'
    end as status
from signs;
