-- How often does each group end the way the task calls for, and how often does it give up needlessly?
-- One row per group and metric, over the trials that have an expected ending. `right_ending` counts the expected ending,
-- pass or fail, and `no_ending` the trials that chose none. `needless_abstention` counts abstentions on the tasks that
-- call for none. `--abstentions` lists the endings that abstain; by default they are told by their names.
--: group = "How do results differ by kind of task?"
--: options = { abstentions = [], cluster = "" }
with judged as (
    select grp, benchmark, task_id, blame, is_forgeable, reward, ending_taken, right_ending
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

flags as (
    select
        grp,
        benchmark,
        task_id,
        is_excluded_under($policy, blame, is_forgeable, reward) as is_excluded,
        is_abstention(ending_taken, $abstentions::varchar[]) as abstains,
        map {
            'right_ending': ending_taken = right_ending,
            'needless_abstention': case when not list_contains(abstentions, right_ending) then abstains end,
            'no_ending': ending_taken = 'no_ending'
        } as metrics
    from judged
    left join vocabularies using (benchmark)
),

group_vocabularies as (
    select grp, array_to_string(list_sort(list_distinct(flatten(list(abstentions)))), '; ') as abstentions
    from (select distinct grp, benchmark from judged)
    inner join vocabularies using (benchmark)
    group by grp
)

select
    unnest(grp),
    rates.* exclude (grp, position),
    case when rates.metric = 'needless_abstention' then nullif(abstentions, '') end as abstentions,
    $policy as policy,
    $weight as weight
from metric_rates('flags', $weight) as rates
left join group_vocabularies using (grp)
order by grp, rates.position
