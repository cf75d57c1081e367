-- Is B better than A, on the tasks that both were scored on?
-- One row per group and pair: `--a` with `--b`, or else every pair of systems (`--between run` for runs). `difference`
-- is B less A. `p_value` is from a two-sided sign-flip test on the tasks, and `p_holm` corrects it for all the rows
-- shown. `--against NAME` keeps the pairs that include that one. Where systems are ranked by mean reward, that is
-- compared. A task is `up` if B did better on it, even where `is_lower_better`.
-- `differing_groups` has a line for each failure group that is commoner on one side, with no correction for their number.
-- It is an error for no group to hold both A and B, unless `--allow-unshared` is given.
--: group = "Did my change help?"
--: takes = ["where", "policy"]
--: by = ["benchmark"]
--: options = { a = "", b = "", between = "system", against = "", allow_unshared = false, cluster = "" }
--: choices = { between = ["system", "run", "model", "agent"] }
with set_ups as (
    select grp, side_place, side_name, configurations_of(struct_pack(environment, settings := '{}', limits)) as configurations
    from counted_trials($policy)
    inner join sides using (copy_id)
    group by grp, side_place, side_name
),

side_totals as (
    select
        grp,
        side_place,
        side_name,
        side,
        count(rate) as n_tasks,
        sum(n_trials - n_scored)::bigint as n_excluded,
        sum(n_lost) / sum(n_trials) as lost_share,
        sum(n_ungraded) / sum(n_trials) as ungraded_share,
        any_value(configurations) as configurations
    from side_counts
    inner join set_ups using (grp, side_place, side_name)
    group by grp, side_place, side_name, side
),

task_pairs as not materialized (
    select
        a,
        b,
        benchmark,
        task_id,
        (b.total * a.n_scored - a.total * b.n_scored) / nullif(a.n_scored * b.n_scored, 0) as gap,
        -- How much better B did. The same rewards, added up in another order, make no difference.
        if(abs(gap) < 1e-12 * abs(a.rate), 0, if(a.is_lower_better, -gap, gap)) as gain,
        case when a.side_place > 0 then a.task_id || coalesce(' (' || if(gain > 0, a.failures, b.failures) || ')', '') end
            as flip
    from side_counts as a
    inner join side_counts as b using (grp, benchmark, task_id)
    where a.side < b.side and ($rivals::varchar[] = [] or list_has_any($rivals::varchar[], [a.side_name, b.side_name]))
),

-- Under `--cluster`, the tasks of a cluster flip their signs together.
cluster_pairs as (
    select
        side_a,
        side_b,
        mean_margin(total / n_tasks, n_tasks) as margin,
        coalesce(map_entries(histogram(total) filter (abs(total) > 1e-12)), []) as gains
    from (
        select a.side as side_a, b.side as side_b, sum(gain) as total, count(*) as n_tasks
        from task_pairs
        inner join task_clusters() using (benchmark, task_id)
        where gain is not null
        group by side_a, side_b, cluster
    )
    group by side_a, side_b
    having max(n_tasks) > 1
),

pairs as (
    select
        a.side as side_a,
        b.side as side_b,
        count(gain) as n_shared,
        bool_and(a.n_passed is not null) as is_in_passes,
        bool_and(a.is_lower_better) as is_lower_better,
        avg(a.rate) filter (gain is not null) as score_a,
        avg(b.rate) filter (gain is not null) as score_b,
        round(avg(gain), 14) as mean_gain,
        change_interval(gain, a.n_passed is not null) as task_ci,
        count(*) filter (gain > 0) as n_up,
        count(*) filter (gain < 0) as n_down,
        avg(a.as_run_rate) as as_run_a,
        avg(b.as_run_rate) as as_run_b,
        count(*) filter (a.task_checksum <> b.task_checksum) as n_changed,
        string_agg(flip, '; ' order by flip) filter (gain > 0) as tasks_up,
        string_agg(flip, '; ' order by flip) filter (gain < 0) as tasks_down,
        map_entries(histogram(gain) filter (gain <> 0)) as gains
    from task_pairs
    group by side_a, side_b
),

-- Only with A and B. `gap` is how much more of a task's trials ended in the group for A than for B.
group_gaps as (
    select
        a.side, failure_group, signature, cause,
        count(*) filter (sides.side_place = 1) as n_a,
        count(*) filter (sides.side_place = 2) as n_b,
        n_a / a.n_trials - n_b / b.n_trials as gap
    from counted_trials($policy)
    inner join sides using (copy_id)
    inner join (from side_counts where side_place = 1) as a using (grp, benchmark, task_id)
    inner join (from side_counts where side_place = 2) as b using (grp, benchmark, task_id)
    where signature_kind <> 'none'
    group by a.side, failure_group, signature, cause, benchmark, task_id, a.n_trials, b.n_trials
),

-- A group is named if its gaps add up to over two standard errors, which takes five tasks or more.
differing_groups as (
    select
        side,
        abs(sum(gap)) as size,
        format('{} ({}): A {}, B {}', signature, cause, sum(n_a), sum(n_b)) as counts
    from group_gaps
    group by side, failure_group, signature, cause
    having sum(gap) ^ 2 > 4 * sum(gap ^ 2) + 1e-9
),

widened_pairs as (
    select
        pairs.* replace (coalesce(clusters.gains, pairs.gains) as gains),
        if(is_in_passes, 1, 'infinity'::double) as largest,
        case when clusters.gains is null then task_ci when margin is not null then {
            'low': greatest(least(task_ci.low, mean_gain - margin), -largest),
            'high': least(greatest(task_ci.high, mean_gain + margin), largest)
        } end as ci
    from pairs
    left join cluster_pairs as clusters using (side_a, side_b)
)

select
    unnest(a.grp),
    a.side_name as a,
    b.side_name as b,
    null as verdict,
    coalesce(n_shared, 0) as n_tasks,
    if(is_in_passes, score_a, null) as rate_a,
    if(is_in_passes, score_b, null) as rate_b,
    if(is_lower_better, -mean_gain, mean_gain) + 0 as difference,
    if(is_lower_better, -ci.high, ci.low) as ci_low,
    if(is_lower_better, -ci.low, ci.high) as ci_high,
    null as p_value,
    null as p_holm,
    null as test,
    coalesce(n_up, 0) as n_up,
    coalesce(n_down, 0) as n_down,
    detectable_gap(ci.high - ci.low, largest) as min_detectable_effect,
    a.n_excluded as n_excluded_a,
    b.n_excluded as n_excluded_b,
    a.lost_share as lost_share_a,
    b.lost_share as lost_share_b,
    a.ungraded_share as ungraded_share_a,
    b.ungraded_share as ungraded_share_b,
    if(is_in_passes, as_run_a, null) as as_run_rate_a,
    if(is_in_passes, as_run_b, null) as as_run_rate_b,
    if(is_in_passes is false, 'mean_reward', 'success_rate') as ranked_by,
    is_lower_better is true as is_lower_better,
    if(is_in_passes, null, score_a) as mean_reward_a,
    if(is_in_passes, null, score_b) as mean_reward_b,
    as_run_b - as_run_a as as_run_difference,
    a.n_tasks - coalesce(n_shared, 0) as n_only_a,
    b.n_tasks - coalesce(n_shared, 0) as n_only_b,
    coalesce(n_changed, 0) as n_changed_tasks,
    shortened(configuration_changes(a.configurations, b.configurations), 10, '; ') as differing_limits,
    tasks_up,
    tasks_down,
    (select string_agg(counts, chr(10) order by round(size, 9) desc, counts) from differing_groups where side = a.side)
        as differing_groups,
    $policy as policy,
    gains  -- `analyze/steps/compare.py` fills in the null columns from this, and drops it
from side_totals as a
inner join side_totals as b on a.grp is not distinct from b.grp and a.side < b.side
left join widened_pairs on side_a = a.side and side_b = b.side
where n_shared > 0 or a.side_place > 0
order by a.side, b.side
