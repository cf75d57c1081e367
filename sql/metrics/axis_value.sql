-- What is a column's value called along the edge of a matrix? Null is named where it does not mean unknown.
create or replace macro axis_value(column_name, column_value, is_success) as
coalesce(
    column_value::varchar,
    case
        when column_name = 'ending' then 'no_ending'
        when column_name in ('blame', 'cause', 'rule') and is_success then 'success'
        when column_name in ('blame', 'cause', 'rule') and is_success is null then 'scored'
    end
);
