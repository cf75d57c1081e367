-- What is missing to tell whether each benchmark's trials ended rightly? One row per benchmark.
create or replace view ending_gaps as
select
    benchmark,
    bool_or(has_endings) as has_endings,
    count(*) as n_trials,
    count(ending_due) as n_expected,
    bool_or(is_abstention(ending_due) or len([each for each in known_endings if is_abstention(each)]) > 0) as has_abstention
from ended_trials
inner join (select benchmark, known_endings from benchmark_endings) using (benchmark)
group by benchmark;
