-- Which instances have two episodes in one seed? Only one of the two counts, and the user has to say which is meant.
-- The `validity` and `problems` views read this. A `slot_id` is shared by the episodes of one instance in one seed.
-- One row per episode beyond the first. A spend-cap stop is no episode, and a plain copy of a run is no conflict.
with finished_copies as not materialized (
    select *
    from derived_resolved
    semi join derived_live_loads using (load_id)
    where source = 'nftbench' and status = 'finished'
),

rivals as (
    select *
    from finished_copies
    where slot_id in (select slot_id from finished_copies where reason is not null)
),

-- Two runs of one name share their ids. Scored episodes that differ in these were played twice, not copied.
played_twice as (
    select trial_id
    from rivals
    where revision > 0
    group by trial_id
    having
        min(started_at) <> max(started_at)
        or min(input_tokens) <> max(input_tokens)
        or min(n_tool_calls) <> max(n_tool_calls)
        or min(ending) <> max(ending)
),

episodes as (
    select
        benchmark, system, run_id, path, recorded_task, tier, seed, details, slot_id,
        case when trial_id in (from played_twice) then parse_dirpath(path) else run end as part
    from rivals
    where reason is distinct from 'duplicate' or trial_id in (from played_twice)
)

select
    benchmark,
    system,
    run_id,
    path,
    format(
        '{} ({}, {}) is in two parts of one seed of config {}: {} and {}',
        recorded_task, coalesce(tier, 'no tier'), seed, details ->> 'config', first(part) over same_instance, part
    ) as message
from episodes
window same_instance as (partition by slot_id order by part, path)
qualify row_number() over same_instance > 1
