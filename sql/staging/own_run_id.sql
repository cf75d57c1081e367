-- A run's id, made unique if a different run among the rows at hand has it too.
create or replace macro own_run_id(run_id, fingerprint) as
case
    when min(fingerprint) over (partition by run_id) <> max(fingerprint) over (partition by run_id)
        then concat_ws('#', run_id, fingerprint)
    else run_id
end;
