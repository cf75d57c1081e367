-- Is a group's rate a measurement? Not if most of its trials gave no result, or if the policy left it no task.
create or replace macro has_score(lacks_results, n_tasks) as
not lacks_results and n_tasks > 0;
