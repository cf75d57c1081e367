-- Everything known about every copy of every trial, as `analyze/all_trials.py` joined it.
-- One row per copy. `is_counted` marks the one copy of each finished trial that counts; the others have a `reason`.
create or replace view all_trials as
from derived_all_trials;
