-- Does a failure with this blame say nothing about the model? `evalsift/policies.py` lists those blames.
create or replace macro is_lost(blame) as
coalesce(list_contains(getvariable('lost_blames'), blame), false);
