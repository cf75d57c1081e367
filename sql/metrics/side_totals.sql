-- What does each side of a comparison hold, and how was it set up? One row per group and side, numbered by `side`.
--: keep = true
create or replace view side_totals as
with set_ups as (
    select distinct
        grp, side_place, side_name,
        struct_pack(agent, agent_version, model, provider, environment, settings, limits) as trial
    from sided_trials
),

configurations as (
    select grp, side_place, side_name, list(configuration_of(trial)) as configurations
    from set_ups
    group by grp, side_place, side_name
),

totals as (
    select
        grp,
        side_place,
        side_name,
        row_number() over (order by grp, side_place, side_name) as side,
        count(rate) as n_tasks,
        sum(n_excluded)::bigint as n_excluded,
        sum(n_lost) / sum(n_trials) as lost_share,
        sum(n_ungraded) / sum(n_trials) as ungraded_share
    from side_counts
    group by grp, side_place, side_name
)

select * from totals inner join configurations using (grp, side_place, side_name);
