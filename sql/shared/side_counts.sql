-- How did each side of a comparison do on each task? The report's Python puts each side's trials in `sides`.
-- One row per group, side and task. `rate` is the share that passed, or where scores are means the mean reward, and is
-- null where every trial was excluded.
select
    grp,
    side_place,
    side_name,
    dense_rank() over (order by grp, side_place, side_name) as side,
    benchmark,
    task_id,
    count(*) as n_trials,
    count(*) filter (not is_excluded) as n_scored,
    if(bool_or(is_ranked_by_mean), null, sum(is_success::int))::bigint as n_passed,
    bool_or(is_lower_better) as is_lower_better,
    sum(metric_value) filter (not is_excluded) as total,
    count(*) filter (is_lost) as n_lost,
    count(*) filter (blame = 'unknown' and reward is null) as n_ungraded,
    total / nullif(n_scored, 0) as rate,
    avg(metric_value) as as_run_rate,
    min(task_checksum) as task_checksum,
    -- Only a comparison of A with B names failures and trials.
    commonest_first(if(side_place > 0, blame || '/' || cause, null)) as failures,
    arg_min(trial_id, (is_excluded, metric_value, trial_id)) filter (side_place > 0) as lowest,
    arg_min(trial_id, (is_excluded, -metric_value, trial_id)) filter (side_place > 0) as highest
from counted_trials($policy)
inner join (select copy_id, side_place, side_name from sides) using (copy_id)
group by grp, side_place, side_name, benchmark, task_id
