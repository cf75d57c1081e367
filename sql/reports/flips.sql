-- Which tasks went differently for A and B, and whose fault were the failures?
-- One row per group and task. `change` is `up` if B did better, `down` if it did worse, or `excluded` where the results
-- differ only because of trials that the policy leaves out. `trial_id_a` and `trial_id_b` show the difference best: give
-- both to `evalsift show`.
--: group = "Did my change help?"
--: takes = ["where", "policy"]
--: by = ["benchmark"]
--: options = { a = "", b = "" }
select
    unnest(grp),
    task_id,
    case
        when coalesce(round(a.rate - b.rate, 12), 0) = 0 then 'excluded'
        when (b.rate > a.rate) <> a.is_lower_better then 'up'
        else 'down'
    end as change,
    a.n_passed as n_passed_a,
    a.n_scored as n_scored_a,
    b.n_passed as n_passed_b,
    b.n_scored as n_scored_b,
    if(a.n_passed is null, a.rate, null) as mean_reward_a,
    if(b.n_passed is null, b.rate, null) as mean_reward_b,
    if(a.n_passed is null, 'mean_reward', 'success_rate') as ranked_by,
    a.is_lower_better,
    a.failures as failures_a,
    b.failures as failures_b,
    if(coalesce(a.rate, a.as_run_rate) > coalesce(b.rate, b.as_run_rate), a.highest, a.lowest) as trial_id_a,
    if(coalesce(b.rate, b.as_run_rate) > coalesce(a.rate, a.as_run_rate), b.highest, b.lowest) as trial_id_b,
    $policy as policy
from side_counts as a
inner join side_counts as b using (grp, benchmark, task_id)
where a.side_place = 1 and b.side_place = 2 and (
    round(a.rate - b.rate, 12) <> 0 or round(a.as_run_rate - b.as_run_rate, 12) <> 0
)
order by grp, list_position(['up', 'down', 'excluded'], change), a.task_id, a.benchmark
