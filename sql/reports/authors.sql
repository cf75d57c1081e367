-- How does each group do on each author's tasks, and without the tasks that its model's own vendor wrote?
-- One row per group and author, in which a task counts under each of its authors; then one each for the subsets
-- `own_vendor` and `not_own_vendor`. An unknown vendor matches no other, unless the author is the model itself.
--: group = "How do results differ by kind of task?"
--: options = { cluster = "" }
with task_authors as (
    select
        author,
        list({'name': name, 'vendor': if(lower(name) in ('anthropic', 'openai', 'google'), lower(name), vendor_of(name))})
            as writers
    from (select distinct author, unnest(listed_items(author)) as name from counted_trials($policy))
    group by author
),

authored as (
    select
        grp,
        benchmark,
        task_id,
        is_success,
        is_excluded,
        coalesce(writers, []) as task_writers,
        coalesce(model, base_system) as model_name,
        nullif(nullif(vendor_of(model_name), 'unknown'), 'none') as model_vendor,
        len([
            each for each in task_writers
            if each.vendor = model_vendor or lower(string_split(each.name, '/')[-1]) in (lower(model_name), lower(recorded_model))
        ]) > 0 as is_own
    from counted_trials($policy)
    left join task_authors using (author)
    qualify count(writers) over (partition by grp) > 0
),

passes as (
    select
        {'grp': grp, 'subset': 'author', 'author': writer.name, 'vendor': writer.vendor} as cell,
        benchmark, task_id, is_success as is_hit, is_excluded
    from authored, unnest(task_writers) as writers (writer)
    union all
    select
        {'grp': grp, 'subset': case when is_own then 'own_vendor' else 'not_own_vendor' end, 'author': null, 'vendor': null},
        benchmark, task_id, is_success, is_excluded
    from authored
)

select
    unnest(cell.grp),
    cell.subset,
    cell.author,
    cell.vendor as author_vendor,
    n_trials,
    n_excluded,
    n_tasks,
    n_hits as n_passed,
    rate as success_rate,
    ci_low,
    ci_high,
    as_run_rate,
    $policy as policy,
    $weight as weight
from hit_rates('passes', $weight)
order by cell
