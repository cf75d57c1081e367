-- Each finished trial exactly once, with its verdict, its cost and its task's attributes.
select * exclude (
    load_id, copy_id, slot_id, alias_id, revision, n_records, status, reason, is_billed, is_counted, counted_as,
    missing_reward
)
from all_trials
where is_counted
