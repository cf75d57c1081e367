-- What does each flag for behaviour or doubt rest on? Trials that are not counted are here too.
create or replace view flag_evidence as
select trial_keys.trial_id, derived_flag_evidence.* exclude (copy_id)
from derived_flag_evidence
inner join trial_keys using (copy_id);
