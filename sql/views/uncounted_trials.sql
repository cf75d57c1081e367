-- The trials and copies that are in no denominator, with the `reason`.
select reason, * exclude (
    load_id, copy_id, slot_id, alias_id, revision, n_records, status, reason, is_billed, is_counted, missing_reward
)
from all_trials
where not is_counted
