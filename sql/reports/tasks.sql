-- Which tasks are broken, too easy, too hard or noisy?
-- One row per group and task, broken ones first. A task is `broken` if the oracle fails it, if `nop` passes it, or if
-- infrastructure failed on it in half its trials and for two systems (for two trials, if only one system tried it).
-- That leaves out the provider's failures and those in runs that lost half their other tasks, which are no task's
-- fault. `discrimination` is the correlation, over at least three systems, of the task's score with that on the rest
-- of the benchmark. `assessment` is `broken`, `untested`, `too_hard` (a score of at most 10%), `too_easy` (at least 90%),
-- `noisy` (a discrimination under 0.2), `informative`, or `unclear` with under three trials or systems.
-- `diagnosis` is `broken`, `untested`, `never_passed`, `flaky` (one system both passed and failed), `mixed`,
-- `always_passed` or `no_pass_mark`. Rates leave out scripted baselines, and take systems as the sampling unit.
--: group = "What went wrong, and what should be run again?"
--: by = ["benchmark"]
with run_tasks as (
    select
        grp,
        benchmark,
        task_id,
        system,
        run_id,
        case when is_scripted then coalesce(agent, 'script') end as script,
        bool_or(is_ranked_by_mean) as is_ranked_by_mean,
        bool_and(is_lower_better) as is_lower_better,
        count(*) as n_trials,
        sum(is_success::int) as n_passed,
        sum(coalesce(reward, missing_reward)) filter (not is_excluded) as total_reward,
        sum(coalesce(reward, missing_reward)) as total_as_run_reward,
        sum(metric_value) filter (not is_excluded) as total_score,
        count(*) filter (not is_excluded) as n_scored,
        count(*) filter (blame = 'unknown') as n_unknown,
        count(*) filter (blame = 'model') as n_failed,
        count(*) filter (is_lost) as n_lost,
        count(*) filter (blame = 'infra' and cause not in ('rate_limit', 'provider_error', 'cancelled')) as n_broken,
        coalesce(2 * sum(n_lost) over rest_of_run < sum(n_trials) over rest_of_run, true) as is_in_sound_run
    from counted_trials($policy)
    group by grp, benchmark, task_id, system, run_id, script
    window rest_of_run as (
        partition by run_id, system rows between unbounded preceding and unbounded following exclude current row
    )
),

system_tasks as (
    select
        grp,
        benchmark,
        task_id,
        system,
        script,
        sum(columns('^n_(trials|passed|scored|unknown|failed|lost)$'))::bigint,
        sum(columns('^total_')),
        bool_or(columns('^is_(ranked_by_mean|lower_better)$')),
        sum(if(is_in_sound_run, n_broken, 0)) as n_broken,
        sum(if(is_in_sound_run, n_trials - n_lost + n_broken, 0)) as n_telling
    from run_tasks
    group by grp, benchmark, task_id, system, script
),

-- A system that ran few of the tasks has no telling score on the rest.
item_scores as (
    select
        grp,
        benchmark,
        task_id,
        total_score / n_scored as score,
        round((sum(score) over own - score) / nullif(count(*) over own - 1, 0), 12) as rest_score
    from system_tasks
    where script is null and n_scored > 0
    window own as (partition by benchmark, system)
    qualify count(*) over own >= $min_coverage * count(distinct task_id) over (partition by benchmark)
),

correlations as (
    select
        grp,
        benchmark,
        task_id,
        avg(score) as mean_score,
        if(var_pop(score) > 1e-18, round(corr(score, rest_score), 12) + 0, null) as discrimination
    from item_scores
    where rest_score is not null
    group by grp, benchmark, task_id
    having count(*) >= 3 and min(rest_score) < max(rest_score)
),

totals as (
    select
        grp,
        benchmark,
        task_id,
        count(*) filter (script is null) as n_systems,
        sum(if(script is null, 1, 0) * columns('^n_(trials|passed|scored|unknown|lost)$'))::bigint,
        count(*) filter (script is null and task.n_lost > 0) as n_systems_lost,
        count(*) filter (script is null and task.n_passed > 0 and n_failed + task.n_unknown > 0) as n_systems_flaky,
        weighted_rate(task.n_passed, if(script is null, task.n_trials, 0), $weight) as as_run_rate,
        weighted_rate(total_reward, if(script is null, task.n_scored, 0), $weight) as mean_reward,
        weighted_rate(total_as_run_reward, if(script is null, task.n_trials, 0), $weight) as as_run_mean_reward,
        weighted_rate(total_score, if(script is null, task.n_scored, 0), $weight) as own_score,
        if(bool_or(is_ranked_by_mean), 'mean_reward', 'success_rate') as ranked_by,
        bool_and(is_lower_better) as is_lower_better,
        case
            when bool_or(script = 'oracle' and n_failed > 0 and task.n_passed = 0) then 'the oracle fails it'
            when bool_or(script = 'nop' and task.n_passed > 0) then 'it passes with nothing done'
            when
                2 * sum(n_broken) >= sum(n_telling)
                and sum(n_broken) >= 2
                and count(*) filter (n_broken > 0) >= least(count(*) filter (n_telling > 0), 2)
                then format('infrastructure failed in {} of {} trials in sound runs', sum(n_broken), sum(n_telling))
        end as fault
    from system_tasks as task
    group by grp, benchmark, task_id
),

passes as (
    select (grp, benchmark, task_id) as cell, n_passed as n_hits, n_scored as n_trials, task_weight(n_scored, $weight) as weight
    from system_tasks
    where script is null
),

causes as (
    select grp, benchmark, task_id, commonest_first(cause) as causes
    from counted_trials($policy)
    where blame is not null and not is_scripted
    group by grp, benchmark, task_id
)

select
    unnest(grp),
    task_id,
    case
        when totals.fault is not null then 'broken'
        when n_trials = n_lost then 'untested'
        when n_scored < 3 then 'unclear'
        -- Only a score from 0 to 1 has a floor and a ceiling.
        when n_passed is not null and greatest(mean_score, own_score) <= 0.1 + 1e-9 then 'too_hard'
        when n_passed is not null and least(mean_score, own_score) >= 0.9 - 1e-9 then 'too_easy'
        when correlations.task_id is null then 'unclear'
        when discrimination >= 0.2 then 'informative'
        else 'noisy'
    end as assessment,
    discrimination,
    case
        when totals.fault is not null then 'broken'
        when n_trials = n_lost then 'untested'
        when n_passed is null then 'no_pass_mark'
        when n_passed = 0 then 'never_passed'
        when n_systems_flaky > 0 then 'flaky'
        when n_passed + n_lost < n_trials then 'mixed'
        else 'always_passed'
    end as diagnosis,
    fault,
    n_systems,
    n_trials,
    n_passed,
    n_trials - n_scored as n_excluded,
    n_unknown,
    n_lost,
    n_systems_lost,
    n_systems_flaky,
    rate as success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    mean_reward,
    as_run_mean_reward,
    ranked_by,
    is_lower_better,
    causes,
    $policy as policy,
    $weight as weight
from totals
left join correlations using (grp, benchmark, task_id)
left join causes using (grp, benchmark, task_id)
left join rate_intervals('passes') on cell = (grp, benchmark, task_id)
order by
    grp,
    list_position(['broken', 'untested', 'never_passed', 'flaky', 'mixed', 'always_passed'], diagnosis),
    n_lost / nullif(n_trials, 0) desc,
    round(if(is_lower_better, -own_score, own_score), 12),
    totals.task_id,
    totals.benchmark
