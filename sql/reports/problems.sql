-- What could not be read, and why?
-- One row per problem.
--: group = "Can the scores be trusted?"
--: takes = []
--: by = false
select path, kind, reason, source, trial_id
from problems
order by path, reason, trial_id
