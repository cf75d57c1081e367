-- Which systems look like one agent with a model that is spelt in several ways, or is sometimes missing?
-- One row per set of such systems, which are its `names`. `subject` is the one with the most trials.
--: keep = true
create or replace view split_systems as
-- Spellings of one name share `spelling`: the letters in any order, the digits in theirs, and no provider or date.
with spelt_places as (
    select system, agent, model, parse_dirpath(run_path) as near, spelling, n_trials
    from system_places
    left join (
        select
            model,
            lower(regexp_replace(regexp_replace(model, '^.*/', ''), '[-_@]20\d\d-?\d\d-?\d\d|[-:]latest$', ''))
                as bare_model,
            array_to_string(
                list_sort(regexp_extract_all(bare_model, '[a-z]+')) || regexp_extract_all(bare_model, '\d+'), ' '
            ) as spelling
        from (select distinct model from system_places where model is not null)
    ) using (model)
)

select
    agent,
    spelling,
    arg_min(system, (-n_system_trials, system)) as subject,
    list(distinct system order by system) as names,
    shortened(names, 3, separator := ' and ') as examples,
    sum(n_trials)::bigint as n_trials
from (
    select
        system,
        agent,
        model,
        coalesce(spelling, only_spelling) as spelling,
        sum(n_trials) as n_trials,
        if(model is null, 0, sum(sum(n_trials)) over (partition by system)) as n_system_trials
    from spelt_places
    left join (
        select agent, near, min(spelling) as only_spelling
        from spelt_places
        group by agent, near
        having min(spelling) = max(spelling)
    ) using (agent, near)
    where system = concat_ws(' / ', agent, model)
    group by system, agent, model, coalesce(spelling, only_spelling)
)
where spelling is not null
group by agent, spelling
having
    count(distinct system) > 1
    and count(distinct nullif(regexp_extract(replace(model, '-', ''), '20\d{6}'), '')) < 2;
