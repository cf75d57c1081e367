-- How has each system scored from run to run, and what changed in its set-up?
-- One row per group and run, in order of time, or else of name. `difference` is from the run before, paired on the `n_paired` tasks that
-- both were scored on. `changes` lists only what the logs record, which leaves out edits to an agent's code.
--: group = "Did my change help?"
--: by = ["benchmark", "system", "run"]
--: also_by = ["run"]
with group_runs as (
    select
        grp,
        to_json(grp) ->> 'system' as variant,
        json_merge_patch(to_json(grp), '{"run": null, "run_id": null, "system": null}')::varchar as others,
        (others, if(variant is not null, min(base_system), null)) as series,
        min(started_at) as launched_at,
        configurations_of(struct_pack(agent, agent_version, model, provider, environment, settings, limits, harness_version))
            as configurations,
        count(*) over (partition by series, grp.run) as n_variants
    from counted_trials($policy)
    left join (select run_id, harness_version from runs) using (run_id)
    group by grp
),

-- An agent is followed across its settings, unless one run holds it under several.
-- Runs with no time come last, with `run9` before `run10`.
lines as (
    select
        *,
        if(max(n_variants) over (partition by series) > 1, variant, null) as line,
        [if(part ~ '\d+', lpad(part, 30, '0'), part) for part in regexp_extract_all(grp.run, '\d+|\D+')] as name_parts
    from group_runs
),

launches as (
    select *, lag(grp) over in_order as previous, lag(configurations) over in_order as previous_configurations
    from lines
    window in_order as (partition by series, line order by launched_at, name_parts, grp)
),

task_scores as (
    from task_counts where policy = $policy and n_trials > 0
),

steps as (
    select
        now.grp,
        count(now.score - before.score) as n_paired,
        avg(now.score - before.score) as difference,
        change_interval(now.score - before.score, not now.is_ranked_by_mean) as ci,
        [
            ('added', count(*) - count(before.task_id)),
            ('removed', any_value(n_previous_tasks) - count(before.task_id)),
            ('edited', count(*) filter (now.task_checksum <> before.task_checksum))
        ] as tallies,
        [format('{:,} {} {}', _n[2], if(_n[2] = 1, 'task', 'tasks'), _n[1]) for _n in tallies if _n[2] > 0] as task_changes
    from task_scores as now
    inner join launches using (grp)
    inner join (select grp as previous, count(*) as n_previous_tasks from task_scores group by grp) using (previous)
    left join task_scores as before
        on before.grp = launches.previous and before.benchmark = now.benchmark and before.task_id = now.task_id
    group by now.grp
)

select
    unnest(grp),
    launched_at as started_at,
    status,
    n_trials,
    n_excluded,
    n_tasks,
    success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    mean_reward,
    ranked_by,
    is_lower_better,
    has_score,
    n_paired,
    difference,
    ci.low as difference_low,
    ci.high as difference_high,
    case when task_changes is not null then
        coalesce(shortened(configuration_changes(previous_configurations, configurations) || task_changes, 12, '; '), 'none recorded')
    end as changes,
    policy,
    $weight as weight
from launches
inner join group_scores using (grp)
left join steps using (grp)
where policy = $policy
order by series, line, launched_at, name_parts, grp
