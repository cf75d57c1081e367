-- Which failures ended alike, and which of those groups deserve a look first?
-- One row per `failure_group`, the most doubtful and weighty first, with a trial to `show --brief`. `score_change` is
-- the furthest that one system's score would move if the group were left out, or counted if it is left out now; that
-- system is `most_affected`. `doubt` is a rough chance that the verdict is wrong, and `n_reviewed` counts your overrides.
--: group = "What went wrong, and what should be run again?"
--: by = []
with failures as (
    from counted_trials($policy) where blame is not null
),

-- A score is over all of the system's trials on the benchmark, whichever failures `--where` lists.
tasks as (
    select
        benchmark, system, task_id,
        count(*) as n_task_trials,
        count(*) filter (not is_excluded_under($policy, blame, is_forgeable, reward)) as n_scored,
        coalesce(fsum(metric_value) filter (not is_excluded_under($policy, blame, is_forgeable, reward)), 0) as total,
        task_weight(n_scored, $weight) as weight,
        coalesce(weight * total / nullif(n_scored, 0), 0) as points
    from (select {columns} from all_trials)  -- not the user's own, which could be called `n_scored`
    where is_counted
    group by benchmark, system, task_id
),

systems as (
    select benchmark, system, sum(n_task_trials) as n_system_trials, fsum(points) as all_points, fsum(weight) as all_weight
    from tasks
    group by benchmark, system
),

changed_tasks as (
    select
        grp, failure_group, benchmark, system,
        n_scored + sum(if(is_excluded, 1, -1)) as n_then,
        total + fsum(if(is_excluded, 1, -1) * coalesce(metric_value, 0)) as total_then,
        task_weight(n_then, $weight) - weight as more_weight,
        coalesce(task_weight(n_then, $weight) * total_then / nullif(n_then, 0), 0) - points as more_points,
        bool_or(is_ranked_by_mean) as is_mean
    from failures
    inner join tasks using (benchmark, system, task_id)
    group by grp, failure_group, benchmark, system, task_id, n_scored, total, tasks.weight, points
),

changes as (
    select
        grp, failure_group,
        system as most_affected,
        if(bool_or(is_mean), 'mean_reward', 'success_rate') as ranked_by,
        round(
            (all_points + fsum(more_points)) / nullif(all_weight + fsum(more_weight), 0)
            - all_points / nullif(all_weight, 0),
            12
        ) as score_change
    from changed_tasks
    inner join systems using (benchmark, system)
    group by grp, failure_group, benchmark, system, all_points, all_weight
    qualify row_number() over (partition by grp, failure_group order by abs(score_change) desc, benchmark, system) = 1
),

failure_groups as (
    select
        grp, failure_group, blame, cause, signature,
        min(signature_kind) as kind,
        count(*) as n_trials,
        count(distinct (benchmark, task_id)) as n_tasks,
        count(distinct system) as n_systems,
        count(*) filter (decided_by = 'override') as n_reviewed,
        arg_min(trial_id, (decided_by = 'override', trial_id)) as example_trial_id,
        coalesce(fsum(1 / n_system_trials) filter (decided_by <> 'override'), 0) as open_share,
        case
            when blame = 'unknown' then 1
            when kind = 'none' then 0.01  -- there is nothing to read
            when blame <> 'model' then if(kind = 'error', 0.02, 0.2)
            when kind in ('error', 'limit') and cause ~ '.*_limit|context_window' then 0.02  -- a budget was used up
            -- The model is blamed, though no test is seen to run.
            when kind <> 'scorer' and avg(has_test_results::int) < 0.5 then if(n_tasks >= 3, 0.5, 0.3)
            -- One message on several tasks is seldom about any of them.
            when kind in ('test', 'scorer') and n_tasks >= 3 then 0.1
            else 0.02
        end::double as doubt
    from failures
    inner join systems using (benchmark, system)
    group by grp, failure_group, blame, cause, signature
)

select
    unnest(grp),
    failure_group,
    blame,
    cause,
    signature,
    n_trials,
    n_tasks,
    n_systems,
    score_change,
    most_affected,
    example_trial_id,
    kind as signature_kind,
    doubt,
    n_reviewed,
    ranked_by
from failure_groups
inner join changes using (grp, failure_group)
order by grp, round(doubt * open_share, 12) desc, n_trials desc, signature, failure_group
