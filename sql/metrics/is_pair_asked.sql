-- Are these two sides to be compared? Every pair is, unless `--against` names the sides to set the others against.
create or replace macro is_pair_asked(name_a, name_b) as
getvariable('rivals') is null or list_has_any(getvariable('rivals')::varchar[], [name_a, name_b]);
