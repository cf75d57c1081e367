-- What reward does each copy of a trial have, by the scorer that the user chose? One row per visible copy.
with benchmark_options as (
    select unnest(from_json($benchmarks, '[{"benchmark": "varchar", "scorer": "varchar", "pass_threshold": "double",
        "pass_categories": ["varchar"], "lower_is_better": "boolean"}]'), recursive := true)
),

-- An option given with a path also holds for the rest of that path's benchmarks, and for no other.
path_options as (
    select benchmark, max(given_scorer) as benchmark_scorer, max(given_mark) as benchmark_mark
    from systems
    where benchmark <> 'unnamed' and reason is null
    group by benchmark
),

asked as (
    select
        copy_id,
        benchmark,
        reason,
        coalesce(own.scorer, given_scorer, benchmark_scorer, $scorer::varchar) as asked_scorer,
        coalesce(own.pass_threshold, given_mark, benchmark_mark) as own_mark,
        own.pass_categories,
        own.lower_is_better
    from systems
    left join path_options using (benchmark)
    left join benchmark_options as own using (benchmark)
),

-- A scorer is named as `scorer`, `scorer/key` or `key`.
chosen_scores as materialized (
    select copy_id, benchmark, asked_scorer, value, category, is_lower_better
    from fact_scores
    inner join asked using (copy_id)
    where step is null and asked_scorer in (if(key is null, scorer, null), scorer || '/' || key, key)
    qualify row_number() over (partition by copy_id order by key is not null, scorer) = 1
),

-- A chosen scorer applies to each benchmark that has it at all, so that no benchmark mixes scorers.
rescored_benchmarks as (
    select distinct benchmark, asked_scorer, asked_scorer as scorer from chosen_scores
)

select
    copy_id,
    asked.benchmark,
    reason is null as is_counted,
    scorer,
    if(is_reward_partial, null, if(scorer is null, trial.reward, chosen.value)) as reward,
    if(scorer is null, trial.reward_category, chosen.category) as category,
    lower_is_better or if(
        scorer is null,
        -- A table says so in a column.
        trial.is_lower_better
        or regexp_matches(metadata, '(?i)"(is.)?(lower|smaller).?(is)?.?better": ?"?(true|yes|1)\b'
            || '|"(is.)?(higher|greater).?(is)?.?better": ?"?(false|no|0)\b')
        or regexp_matches(metadata, '(?i)"(metric.|score.)?(direction|goal)": ?"minimi[sz]e"')
            and trial.reward not in (0, 1),  -- beside a pass or a fail, that is only what the task asked for
        chosen.is_lower_better
    ) as is_lower_better,
    own_mark,
    pass_categories
from asked
left join rescored_benchmarks using (benchmark, asked_scorer)
inner join fact_trials as trial using (copy_id)
left join chosen_scores as chosen using (copy_id)
