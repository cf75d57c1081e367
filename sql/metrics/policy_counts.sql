-- What would each policy make of each group's trials at each task?
-- One row per group, policy and task. `n_hit_passes` passed although infra or config trouble ended the attempt, and
-- is 0 under a policy that would not have excluded a failure for that.
--: keep = true
create or replace view policy_counts as
with kinds_of_trial as (
    select
        grp,
        benchmark,
        task_id,
        is_success,
        blame,
        is_forgeable,
        case when reward is not null then 0 end as any_reward,
        is_success and is_infra_hit as is_hit_pass,
        is_doubtful,
        case when blame is not null then loss_stage(phase, n_model_calls, n_tool_calls, output_tokens, agent_s) end
            as stage,
        count(*) as n,
        sum(averaged_reward(has_pass_mark, reward, metric_value)) as total
    from cohort
    group by all
),

judged_kinds as (
    select *, is_excluded_under(policy, blame, is_forgeable, any_reward) as is_excluded
    from kinds_of_trial
    cross join unnest(getvariable('policies')) as policies (policy)
)

select
    grp,
    policy,
    benchmark,
    task_id,
    sum(n)::bigint as n_trials,
    bool_and(bool_and(is_success is not null)) over (partition by grp) as has_passes,
    if(has_passes, sum(if(is_success, n, 0)), null)::bigint as n_passed,
    sum(total) filter (not is_excluded) as total_reward,
    sum(if(is_excluded, 0, n))::bigint as n_scored,
    sum(if(is_excluded and stage = 'before_start', n, 0))::bigint as n_before_start,
    sum(if(is_excluded and stage = 'cut_off', n, 0))::bigint as n_cut_off,
    sum(if(blame = 'unknown' and not is_excluded, n, 0))::bigint as n_unknown,
    sum(if(is_doubtful, n, 0))::bigint as n_doubtful,
    sum(if(is_hit_pass and is_excluded_under(policy, 'infra', false, 0), n, 0))::bigint as n_hit_passes
from judged_kinds
group by grp, policy, benchmark, task_id;
