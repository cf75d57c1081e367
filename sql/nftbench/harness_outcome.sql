-- What did the harness itself call the way that a trial stopped? Null for a format that does not say.
create or replace macro harness_outcome(source, details) as
case when source = 'nftbench' then details ->> 'outcome' end;
