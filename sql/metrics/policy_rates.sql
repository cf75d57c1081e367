-- What would each group score under each policy, and had the uncertain trials gone otherwise?
-- One row per group and policy. The `sensitivity` report explains the columns.
--: keep = true
create or replace view policy_rates as
with totals as (
    select
        grp,
        policy,
        sum(n_trials)::bigint as n_trials,
        sum(task.n_trials - n_scored)::bigint as n_excluded,
        sum(columns('^n_(before_start|cut_off|unknown)$'))::bigint,
        sum(n_hit_passes)::bigint as n_infra_hit_passes,
        sum(n_doubtful)::bigint as n_doubtful_passes,
        count(*) filter (n_scored > 0) as n_tasks,
        weighted_rate(n_passed, n_scored) as success_rate,
        rate_interval(n_passed, n_scored) as ci,
        weighted_rate(n_passed, task.n_trials) as as_run_rate,
        weighted_rate(n_passed + task.n_trials - n_scored, task.n_trials) as best_case_rate,
        weighted_rate(n_passed, n_scored - task.n_unknown) as unknown_excluded_rate,
        weighted_rate(n_passed + task.n_unknown, n_scored) as unknown_passed_rate,
        weighted_rate(n_passed - n_hit_passes, n_scored - n_hit_passes) as infra_hit_dropped_rate,
        weighted_rate(n_passed - n_doubtful, n_scored - n_doubtful) as doubtful_dropped_rate,
        weighted_rate(n_passed - n_doubtful, n_scored) as doubtful_failed_rate,
        weighted_rate(n_passed + task.n_unknown + task.n_trials - n_scored, task.n_trials) as all_passed_rate,
        weighted_rate(total_reward, n_scored) as mean_reward
    from policy_counts as task
    group by grp, policy
)

select
    totals.*,
    ranked_by,
    if(ranked_by = 'success_rate', success_rate, mean_reward) as ranked_score,
    peers,
    status,
    has_score(lacks_results, totals.n_tasks) as has_score,
    is_ranked(may_rank, totals.n_tasks, n_benchmark_tasks) as is_ranked
from totals
inner join validity using (grp)
inner join (select grp, ranked_by from rates) using (grp);
