-- Everything about each group's score, for your own queries: `rates`, `validity` and `ranks` side by side.
-- One row per `grp`. A group whose trials all went unfinished has `n_trials` 0.
create or replace view cohort_rates as
select
    rates.*,
    validity.* exclude (grp, n_trials, n_scored, n_tasks, is_unfinished, n_covered_tasks) rename (
        n_not_lost as n_fair,
        n_tested_tasks as n_fair_tasks,
        n_without_result as n_blank,
        has_many_lost as is_depleted,
        has_many_unknown as is_suspect,
        scores_many_lost as is_diluted,
        has_few_tasks as is_sparse,
        lacks_results as is_collapsed,
        may_rank as is_contender
    ),
    rank
from rates
inner join validity using (grp)
left join ranks using (grp);
