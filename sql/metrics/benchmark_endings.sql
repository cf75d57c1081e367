-- Which endings does each benchmark know? One row per benchmark, from all its trials, whatever a report selects.
-- `has_endings` is false if its logs record none, in which case a missing ending says nothing of the agent.
create or replace view benchmark_endings as
select
    benchmark,
    count(ending) > 0 or bool_or(source = 'nftbench') as has_endings,
    bool_or(source = 'nftbench' or ending in ('finish_task', 'declare_infeasible', 'ask_clarification')) is true
        as has_nftbench_endings,
    list_distinct(list_concat(
        list(distinct ending),
        list(distinct expected_ending),
        case when bool_or(source = 'nftbench') then ['finish_task', 'declare_infeasible', 'ask_clarification'] end
    )) as known_endings
from all_trials
group by benchmark;
