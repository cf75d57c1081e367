-- Which rows of one file repeat those of another, though no id says so?
-- One row per such row, with the trial that it is `counted_as`. Readers give each row a digest of what it measured.
with digests as materialized (
    select
        copy_id, coalesce(own_id, trial_id) as trial_id, load_id, row_digest, has_own_id, written_at,
        if(written_at is null, null, hash(started_at, duration_s)) as clock
    from stored_trials
    left join id_collisions using (copy_id)
    where row_digest is not null and load_id in (select load_id from loads where is_live)
),

-- Empty if all the files say equally much about whose rows they hold.
detail_counts as materialized (
    select
        load_id,
        list_count([
            min(benchmark), min(system), min(agent), min(model), min(settings), min(seed),
            min(attempt)::varchar, min(input_tokens)::varchar
        ]) as n_details
    from stored_trials
    where row_digest is not null
    group by load_id
    qualify min(n_details) over () < max(n_details) over ()
),

measured_rows as materialized (
    select
        digests.*,
        n_details,
        hash(round(duration_s, 3), output_tokens) as usage,
        hash(task, reward, usage) as result,
        [benchmark, system, agent, model, settings, seed, attempt::varchar, input_tokens::varchar] as details
    from digests
    inner join detail_counts using (load_id)
    inner join stored_trials using (copy_id, load_id)
    qualify count(distinct usage) over (partition by load_id) > greatest(count(*) over (partition by load_id) / 2, 2)
),

repeated_digests as materialized (
    select row_digest, load_id, min(trial_id) as trial_id
    from digests
    semi join (select row_digest from digests group by all having min(load_id) < max(load_id)) using (row_digest)
    group by all
),

-- A column that was added, such as the model's name, changes a row's digest but contradicts nothing in it.
widened_rows as materialized (
    select copy.copy_id, copy.load_id, original.load_id as original_id, min(original.trial_id) as original_trial
    from measured_rows as copy
    inner join measured_rows as original using (result)
    anti join repeated_digests as same on same.row_digest = copy.row_digest and same.load_id = original.load_id
    where
        not copy.has_own_id and copy.n_details <> original.n_details
        and not list_bool_or([pair[1] <> pair[2] for pair in list_zip(copy.details, original.details)] || [false])
    group by all
),

-- A row that is in N files makes N squared of these, so they are not stored.
shared_rows as not materialized (
    select copy.copy_id, copy.load_id, original.load_id as original_id, original.trial_id as original_trial
    from digests as copy
    inner join repeated_digests as original using (row_digest)
    where not copy.has_own_id and copy.load_id <> original.load_id
    union all
    from widened_rows
),

file_pairs as materialized (
    select load_id, original_id, count(*) as n_shared from shared_rows group by all
),

files as (
    select
        load_id,
        count(*) as n_rows,
        bool_or(has_own_id) as has_ids,
        count(distinct clock) > greatest(n_rows / 2, 1) as has_clock,
        regexp_replace(path, '(?i)(seed|run|rep|repeat|trial|attempt|epoch|[/\\])[-_= ]?\d+', '\1#', 'g') as pattern,
        (
            not has_ids, -n_rows, state = 'missing', coalesce(given_system, given_benchmark, depth_root) is null,
            -max(n_details), -epoch(max(written_at)), length(path), path, load_id
        ) as preference,
        row_number() over (order by preference) as place
    from digests
    semi join (select unnest([load_id, original_id]) as load_id from file_pairs) using (load_id)
    inner join loads using (load_id)
    left join detail_counts using (load_id)
    group by load_id, path, state, given_system, given_benchmark, depth_root
),

-- Two runs can agree on a few rows by chance. With no times they can agree on most, or as seeds of a deterministic
-- system on all, and then their paths differ only in the number of the seed or run.
copied_files as (
    select copy.load_id, original_id, original.place
    from file_pairs
    inner join files as copy using (load_id)
    inner join files as original on original.load_id = original_id
    where original.place < copy.place and if(
        copy.has_clock,
        n_shared > 0.75 * least(copy.n_rows, original.n_rows),
        n_shared = copy.n_rows and copy.pattern <> original.pattern
    )
)

select copy_id, arg_min(original_trial, place) as counted_as
from shared_rows
inner join copied_files using (load_id, original_id)
group by copy_id
