-- Which passes deserve a second look, and why?
-- One row per pass and reason to doubt it. None changes a score, and a pass that is not here has not been shown to be
-- earned. `pass_override` says whether your overrides made it `void` or set it `clear`.
--: group = "Can the scores be trusted?"
--: takes = ["where"]
select unnest(grp), task_id, trial_id, doubt.flag, doubt.evidence, pass_override
from selected
inner join derived_flag_evidence as doubt using (copy_id)
where is_counted and doubt.is_doubt
order by pass_override is not null, grp, task_id, trial_id, doubt.flag
