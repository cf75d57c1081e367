-- How did each trial end, and how should it have?
-- One row per trial of `cohort`. `ending_taken` is `no_ending` if the agent chose none. `ending_due` is the one expected.
create or replace view ended_trials as
select
    cohort.*,
    has_endings,
    coalesce(ending, 'no_ending') as ending_taken,
    coalesce(expected_ending, label_endings[label::varchar]) as ending_due
from cohort
inner join benchmark_endings using (benchmark);
