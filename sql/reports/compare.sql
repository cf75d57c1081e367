-- Is B better than A, on the tasks that both were scored on?
-- One row per group and pair: `--a` with `--b`, or else every pair of systems (`--between run` for runs). `difference`
-- is B less A. `p_value` is from a two-sided sign-flip test on the tasks, and `p_holm` corrects it for all the rows
-- shown.
--: group = "Did my change help?"
--: by = ["benchmark"]
--: options = { a = "", b = "", between = "system" }
--: choices = { between = ["system", "run", "model", "agent"] }
with counts as materialized (
    select * from side_counts
),

configurations as (
    select grp, side_place, side_name, list(configuration_of(trial)) as configurations
    from (
        select distinct
            grp, side_place, side_name,
            struct_pack(agent, agent_version, model, provider, environment, settings, limits) as trial
        from sided_trials
    )
    group by grp, side_place, side_name
),

sides as materialized (
    select
        grp,
        side_place,
        side_name,
        row_number() over (order by grp, side_place, side_name) as side,
        count(rate) as n_tasks,
        sum(n_excluded)::bigint as n_excluded,
        sum(n_lost) / sum(n_trials) as lost_share,
        sum(n_ungraded) / sum(n_trials) as ungraded_share
    from counts
    group by grp, side_place, side_name
),

task_pairs as (
    select
        a.side as side_a,
        b.side as side_b,
        a.rate as rate_a,
        b.rate as rate_b,
        (b.n_passed * a.n_scored - a.n_passed * b.n_scored) / nullif(a.n_scored * b.n_scored, 0) as change,
        a.as_run_rate as as_run_a,
        b.as_run_rate as as_run_b,
        a.task_checksum <> b.task_checksum as is_changed_task,
        case when a.side_place > 0 then format('{} ({})', a.task_id, if(change > 0, a.failures, b.failures)) end as flip
    from (from counts inner join sides using (grp, side_place, side_name)) as a
    inner join (from counts inner join sides using (grp, side_place, side_name)) as b using (grp, benchmark, task_id)
    where a.side < b.side
),

pairs as (
    select
        side_a,
        side_b,
        count(change) as n_tasks,
        avg(rate_a) filter (change is not null) as rate_a,
        avg(rate_b) filter (change is not null) as rate_b,
        round(avg(change), 14) + 0 as difference,
        difference_interval(change) as ci,
        count(*) filter (change > 0) as n_up,
        count(*) filter (change < 0) as n_down,
        avg(as_run_a) as as_run_rate_a,
        avg(as_run_b) as as_run_rate_b,
        count(*) filter (is_changed_task) as n_changed_tasks,
        list(flip) filter (change > 0 and flip is not null) as tasks_up,
        list(flip) filter (change < 0 and flip is not null) as tasks_down,
        map_entries(histogram(change) filter (change <> 0)) as task_differences
    from task_pairs
    group by side_a, side_b
),

described_sides as (
    select * from sides inner join configurations using (grp, side_place, side_name)
),

described_pairs as (
    select
        pairs.* replace (coalesce(pairs.n_tasks, 0) as n_tasks),
        a.grp,
        a,
        b,
        configuration_changes(a.configurations, b.configurations) as changes
    from described_sides as a
    inner join described_sides as b on a.grp is not distinct from b.grp and a.side < b.side
    left join pairs on side_a = a.side and side_b = b.side
    where pairs.n_tasks > 0 or a.side_place > 0
)

select
    unnest(grp),
    a.side_name as a,
    b.side_name as b,
    null::varchar as verdict,  -- these four are worked out from `task_differences`, which is then dropped
    n_tasks,
    rate_a,
    rate_b,
    difference,
    ci.low as ci_low,
    ci.high as ci_high,
    null::double as p_value,
    null::double as p_holm,
    null::varchar as test,
    coalesce(n_up, 0) as n_up,
    coalesce(n_down, 0) as n_down,
    case when n_tasks > 0 then least((1 + 0.841621 / 1.959964) * (ci.high - ci.low) / 2, 1) end
        as min_detectable_effect,
    a.n_excluded as n_excluded_a,
    b.n_excluded as n_excluded_b,
    a.lost_share as lost_share_a,
    b.lost_share as lost_share_b,
    a.ungraded_share as ungraded_share_a,
    b.ungraded_share as ungraded_share_b,
    as_run_rate_a,
    as_run_rate_b,
    a.n_tasks - n_tasks as n_only_a,
    b.n_tasks - n_tasks as n_only_b,
    coalesce(n_changed_tasks, 0) as n_changed_tasks,
    shortened(
        [_text for _text in changes if regexp_matches(_text, '^(limits\.|environment:)')], 10, separator := '; '
    ) as differing_limits,
    array_to_string(list_sort(tasks_up), '; ') as tasks_up,
    array_to_string(list_sort(tasks_down), '; ') as tasks_down,
    getvariable('policy') as policy,
    task_differences
from described_pairs as pair
order by pair.a.side, pair.b.side;
