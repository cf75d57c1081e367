-- What does the user want this benchmark, system, agent, model or task to be called?
-- `found_names` lists each aliased name as `kind:name`, and `wanted_names` what it becomes.
create or replace macro aliased(kind_of_name, name) as
case when len(getvariable('found_names')) = 0 then name else coalesce(
    getvariable('wanted_names')[list_position(getvariable('found_names'), kind_of_name || ':' || name)], name
) end;
