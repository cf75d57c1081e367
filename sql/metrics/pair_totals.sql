-- How much work is it to compare every pair of sides? One row.
create or replace view pair_totals as
select
    (
        select coalesce(sum(n * (n - 1) // 2), 0)
        from (select count(distinct side_name) as n from side_counts group by grp)
    ) as n_pairs,
    (
        select coalesce(sum(n * (n - 1) // 2), 0)
        from (select count(*) as n from side_counts group by grp, benchmark, task_id)
    ) as n_task_pairs;
