-- How often does each group end the way the task calls for, and how often does it give up needlessly?
-- One row per group and metric, over the trials that have an expected ending. `right_ending` counts the expected ending,
-- pass or fail, and `no_ending` the trials that chose none. `needless_abstention` counts abstentions on the tasks that
-- call for none. `--abstentions` lists the endings that abstain; by default they are told by their names.
--: group = "How do results differ by kind of task?"
--: options = { abstentions = [], cluster = "" }
with judged as (
    select
        grp,
        benchmark,
        task_id,
        is_excluded_under($policy, blame, is_forgeable, reward) as is_excluded,
        ending_taken,
        right_ending,
        is_abstention(ending_taken, $abstentions::varchar[]) as abstains,
        is_abstention(right_ending, $abstentions::varchar[]) as should_abstain
    from ended_trials
    where has_endings and right_ending is not null
),

vocabularies as (
    select benchmark, list(distinct ending) as abstentions
    from (
        select benchmark, unnest(known_endings) as ending from (select distinct benchmark, known_endings from ended_trials)
        union
        select benchmark, right_ending from judged
    )
    where is_abstention(ending, $abstentions::varchar[])
    group by benchmark
),

hits as (
    select {'grp': grp, 'metric': metric.name} as cell, benchmark, task_id, metric.is_hit, is_excluded
    from judged
    left join vocabularies using (benchmark)
    cross join unnest([
        {'name': 'right_ending', 'is_hit': ending_taken = right_ending},
        {'name': 'needless_abstention', 'is_hit': case when abstentions is not null and not should_abstain then abstains end},
        {'name': 'no_ending', 'is_hit': ending_taken = 'no_ending'}
    ]) as metrics (metric)
    where metric.is_hit is not null
),

cells as (
    select
        {'grp': grp, 'metric': metric} as cell,
        array_to_string(list_sort(list_distinct(flatten(list(abstentions)))), '; ') as abstentions
    from (select distinct grp, benchmark from judged)
    left join vocabularies using (benchmark)
    cross join unnest(['right_ending', 'needless_abstention', 'no_ending']) as metrics (metric)
    group by all
)

select
    unnest(cell.grp),
    cell.metric,
    coalesce(n_trials, 0) as n_trials,
    coalesce(n_excluded, 0) as n_excluded,
    coalesce(n_hits, 0) as n_counted,
    rate,
    ci_low,
    ci_high,
    as_run_rate,
    case when cell.metric = 'needless_abstention' then nullif(abstentions, '') end as abstentions,
    $policy as policy,
    $weight as weight
from cells
left join hit_rates('hits', $weight) using (cell)
order by cell.grp, list_position(['right_ending', 'needless_abstention', 'no_ending'], cell.metric)
