-- How did the trials of each label end? With `--rows` and `--columns`, any column against any other.
-- With no labels the rows are tiers, or else systems; with no endings the columns are blames.
-- One row per group and cell, empty cells included. Shares are of the cell's row, and pool trials whatever `--weight` is.
-- `no_ending_breakdown` says what became of the trials with no ending: the harness's own outcome, else the cause.
--: group = "How do results differ by kind of task?"
--: takes = ["where", "policy"]
--: options = { rows = "", columns = "", cluster = "" }
with axes as (
    select copy_id, {down} as down, {across} as across from all_trials
),

placed as (
    select
        grp,
        benchmark,
        task_id,
        is_excluded_under($policy, blame, is_forgeable, reward) as is_excluded,
        right_ending,
        axis_value($rows, down, is_success) as row_value,
        axis_value($columns, across, is_success) as column_value,
        case when ending_taken = 'no_ending' and 'ending' in ($rows, $columns) then
            coalesce(harness_outcome(source, details), cause, 'success')
        end as reason_unended
    from ended_trials
    inner join axes using (copy_id)
    qualify count(row_value) over (partition by grp) > 0
),

benchmark_columns as (
    select benchmark, column_value from placed
    union
    select benchmark, unnest(known_endings || ['no_ending'])
    from (select distinct benchmark, known_endings from ended_trials)
    where $columns = 'ending'
),

group_columns as (
    select distinct grp, column_value
    from (select distinct grp, benchmark from placed)
    inner join benchmark_columns using (benchmark)
),

-- A row's empty cells all have the same figures, so one cell, whose `value` is an empty list, stands for them.
row_cells as (
    select distinct {'grp': grp, 'row_value': row_value, 'value': unnest([[column_value], []])} as cell from placed
),

grid as (
    select column_value, arg_max(cell, len(cell.value)) as cell
    from row_cells
    inner join group_columns on grp = cell.grp
    where cell.value = [] or cell.value is not distinct from [column_value]
    group by grp, row_cells.cell.row_value, column_value
),

hits as (
    select cell, placed.*, cell.value is not distinct from [column_value] as is_hit
    from placed
    inner join row_cells on grp = cell.grp and row_value is not distinct from cell.row_value
),

cells as (
    select
        cell,
        count(*) filter (is_hit) as n_found,
        case when $columns = 'ending' and count(right_ending) = count(*) and min(right_ending) = max(right_ending)
            then min(right_ending)
        end as expected_value,
        histogram(reason_unended) filter (is_hit) as reasons
    from hits
    group by cell
)

select
    unnest(cell.grp),
    cell.row_value,
    column_value,
    expected_value = column_value as is_expected,
    n_found as n_trials,
    n_found - n_hits as n_excluded,
    n_hits as n_scored,
    rate as share,
    ci_low,
    ci_high,
    as_run_rate as as_run_share,
    nullif(array_to_string([_each.key || ': ' || _each.value for _each in map_entries(reasons)], '; '), '') as no_ending_breakdown,
    $policy as policy
from grid
inner join cells using (cell)
inner join hit_rates('hits', 'trial') using (cell)
order by
    cell.grp, try_cast(cell.row_value as double), cell.row_value,
    column_value = 'no_ending', try_cast(column_value as double), column_value
