-- What is the 95% interval of the mean of per-task differences, in passes or else in reward? An aggregate.
create or replace macro change_interval(difference, is_in_passes) as
if(
    bool_and(is_in_passes),
    [{'low': _ci.low, 'high': _ci.high} for _ci in [difference_interval(difference)]][1],
    mean_interval(difference, (difference is not null)::int)
);
