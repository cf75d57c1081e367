-- The verdict on each counted failure, under the rules in force.
select trial_keys.trial_id, derived_verdicts.* exclude (copy_id)
from derived_verdicts
inner join trial_keys using (copy_id)
where trial_keys.is_counted and derived_verdicts.blame is not null
