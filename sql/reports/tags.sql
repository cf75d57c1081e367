-- How common is each tag and flag, and how do trials fare with and without it?
-- One row per group and tag, true-or-false annotation or flag that some trial has. `rate` is over the trials that the
-- policy scores and whose logs can tell; `n_not_known` counts those whose logs cannot. `success_with` and
-- `success_without` show an association, not an effect. A flag that is also a cause, such as `agent_timeout`, counts
-- either way. Reasons to doubt a pass are in `doubtful-passes`.
--: group = "What did the agent do?"
--: options = { tag = [], cluster = "" }
with column_values as (
    from (select copy_id, {tag_columns} from all_trials)
    unpivot include nulls (has_tag for tag in (columns(* exclude (copy_id))))
),

other_flags as (
    select unnest(flags) as tag from counted_trials($policy)
    except
    select unnest($tag_columns)
    except
    select flag from derived_flag_evidence where is_doubt
),

flags_from_calls as (
    select distinct cause from derived_rule_hits where channel in ('tool_input', 'tool_output', 'exit_code')
    except
    select cause from derived_verdicts
),

tag_values as (
    select copy_id, tag, has_tag from column_values
    union all
    -- Trouble such as a timeout is a flag where the trial survived it, and its cause where it did not.
    select
        copy_id,
        tag,
        case
            when list_contains(flags, tag) or cause = tag then true
            when n_tool_calls > 0 or tag not in (from flags_from_calls) then false
        end
    from counted_trials($policy)
    cross join other_flags
),

tagged as (
    select {'grp': grp, 'tag': tag} as cell, benchmark, task_id, has_tag as is_hit, is_excluded, is_success
    from counted_trials($policy)
    inner join tag_values using (copy_id)
    where len($tag::varchar[]) = 0 or list_contains($tag::varchar[], tag)
),

passes as (
    select (cell, is_hit) as cell, benchmark, task_id, is_success as is_hit, is_excluded from tagged where tagged.is_hit is not null
),

successes as (
    select cell[1] as cell, cell[2] as is_hit, rate as success_rate from hit_rates('passes', $weight, skips_nulls := true)
)

select
    unnest(cell.grp),
    cell.tag,
    n_trials,
    n_excluded,
    n_not_known,
    n_hits as n_with,
    n_misses as n_without,
    rate,
    ci_low,
    ci_high,
    as_run_rate,
    having_it.success_rate as success_with,
    lacking.success_rate as success_without,
    $policy as policy,
    $weight as weight
from hit_rates('tagged', $weight, skips_nulls := true)
left join (from successes where is_hit) as having_it using (cell)
left join (from successes where not is_hit) as lacking using (cell)
-- A flag that a group's trials never have is left out for it, unless it was asked for.
where as_run_rate > 0 or list_contains($own_tags::varchar[], cell.tag) or len($tag::varchar[]) > 0
order by list_position($tag_columns, cell.tag) nulls last, cell.tag, cell.grp
