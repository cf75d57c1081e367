-- Step 3 of a score: how many of each group's trials at each task passed, and out of how many?
-- One row per group, policy and task. A task whose trials never finished has a row in which `n_trials` is 0.
with attempts as (
    select
        *,
        -- A trial is counted if it finished. It is scored unless the policy leaves it out, which no pass ever is.
        is_counted and not is_excluded_under(policy, blame, is_forgeable, reward) as is_scored,
        coalesce(reward, missing_reward) as averaged
    from selected
    cross join unnest($scored_policies) as policies (policy)
    where is_expected
)

select
    grp,
    peers,
    policy,
    benchmark,
    task_id,
    min(task_checksum) filter (is_counted) as task_checksum,
    count(*) filter (is_counted) as n_trials,
    count(*) filter (is_scored) as n_scored,
    n_trials - n_scored as n_excluded,
    -- Rewards on another scale than 0 to 1 have no pass mark unless one is given, and their group no count of passes.
    bool_and(bool_and(has_pass_mark)) over (partition by grp) as has_passes,
    if(has_passes, count(*) filter (is_counted and is_success), null) as n_passed,
    count(*) filter (is_counted and is_lost) as n_lost,
    count(*) filter (is_counted and blame = 'unknown') as n_unknown,
    count(*) filter (is_scored and blame = 'unknown') as n_unknown_scored,
    count(*) - n_trials as n_unfinished,
    count(*) filter (is_counted and reward not in (0, 1) and not is_reward_out_of_range) as n_graded_rewards,
    bool_or(is_ranked_by_mean) as is_ranked_by_mean,
    avg(metric_value) filter (is_scored) as score,  -- the mean reward if so, and otherwise the share that passed
    var_samp(metric_value) filter (is_scored) as variance,  -- from attempt to attempt
    sum(averaged) filter (is_scored) as total_reward,
    sum(averaged) filter (is_scored and blame is distinct from 'unknown') as known_total_reward,
    sum(averaged) filter (is_counted) as as_run_total_reward
from attempts
group by grp, peers, policy, benchmark, task_id
