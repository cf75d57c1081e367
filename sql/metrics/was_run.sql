-- Could this trial have cost anything? One that was never meant to be scored did only if it records some usage.
create or replace macro was_run(reason, input_tokens, reported_cost_usd) as
case reason
    when 'never_attempted' then false
    when 'not_scored' then input_tokens is not null or reported_cost_usd is not null
    else true
end;
