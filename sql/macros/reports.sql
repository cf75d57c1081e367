-- What several reports share: amounts of money and tokens, and then differences between two sides.

-- A sum of money, without the last digits that vary with the order of adding.
create or replace macro dollars(amount) as round(amount, 10);

-- Could this trial have cost anything? One that was never meant to be scored did only if it records some usage.
create or replace macro was_run(reason, input_tokens, reported_cost_usd) as
reason is distinct from 'never_attempted'
and (reason is distinct from 'not_scored' or input_tokens is not null or reported_cost_usd is not null);

-- Do these `usage_repairs` say that a trial's usage covers only part of its work, and so is a lower bound?
create or replace macro is_partial_usage(usage_repairs) as
coalesce(
    regexp_matches(
        usage_repairs,
        'calls_without_usage|last_call_only|steps_without_usage|totals_below_calls|stream_cut_short|input_too_small'
    ),
    false
);

-- How much of each resource did these trials use? Unknown amounts are left out, never taken for 0.
-- One row per `grp` and resource. `rows_name` names a table or CTE of `grp`, `is_excluded` and `amounts`, a map from
-- each resource to its amount. The figures before `as_run_total` cover the trials that the policy keeps.
create or replace macro amount_summaries(rows_name) as table
select
    grp,
    position,
    used.key as resource,
    count(*) as n_trials,
    count(*) filter (is_excluded) as n_excluded,
    count(used.value) filter (not is_excluded) as n_measured,
    fsum(used.value) filter (not is_excluded) as total,
    favg(used.value) filter (not is_excluded) as mean,
    median(used.value::double) filter (not is_excluded) as median,
    quantile_cont(used.value::double, 0.25) filter (not is_excluded) as lower_quartile,
    quantile_cont(used.value::double, 0.75) filter (not is_excluded) as upper_quartile,
    fsum(used.value) as as_run_total
from (
    select grp, is_excluded, unnest(map_entries(amounts)) as used, generate_subscripts(map_keys(amounts), 1) as position
    from query_table(rows_name)
)
group by grp, position, resource;

-- The 95% interval of the mean of per-task differences in a rate. An aggregate; a struct of `low` and `high`.
-- Two more tasks are imagined, one up and one down (Bonett and Price, 2012), so that a few that agree cannot fake
-- precision. The multiplier is Student's t on n - 1 degrees of freedom.
create or replace macro padded_mean(difference) as sum(difference) / (count(difference) + 2);

create or replace macro padded_margin(difference) as
coalesce(t_95(count(difference) - 1), 'infinity')
* sqrt(((sum(difference ^ 2) + 2) / (count(difference) + 2) - padded_mean(difference) ^ 2) / (count(difference) + 2));

create or replace macro difference_interval(difference) as
case when count(difference) > 0 then {
    'low': greatest(padded_mean(difference) - padded_margin(difference), -1),
    'high': least(padded_mean(difference) + padded_margin(difference), 1)
} end;

-- The same, or for differences in reward, the plain paired t interval.
create or replace macro change_interval(difference, is_in_passes) as
if(bool_and(is_in_passes), difference_interval(difference), {
    'low': avg(difference) - mean_margin(difference, (difference is not null)::int),
    'high': avg(difference) + mean_margin(difference, (difference is not null)::int)
});

-- How was a trial set up? A map from names such as `model` and `limits.timeout_multiplier` to text.
create or replace macro prefixed_entries(prefix, object) as
[(prefix || _entry.key, _entry.value) for _entry in map_entries(from_json(object, '"map(varchar, varchar)"'))];

create or replace macro configuration_of(trial) as
map_from_entries(list_concat(
    prefixed_entries('', json_merge_patch(to_json(trial), '{"settings": null, "limits": null}')),
    prefixed_entries('settings.', trial.settings),
    prefixed_entries('limits.', trial.limits)
));

-- In which ways were these trials set up? An aggregate that gives a list of those maps.
create or replace macro configurations_of(trial) as [configuration_of(_trial) for _trial in list(distinct trial)];

-- What differs between two lists of those maps? A list of texts such as `limits.cpus: 2 -> 4`.
create or replace macro values_of(key, configurations) as
list_sort(list_distinct([coalesce(_one[key], 'unset') for _one in configurations]));

create or replace macro configuration_changes(before, after) as
[
    format('{}: {} -> {}', _key, shortened(values_of(_key, before), 3, ' | '), shortened(values_of(_key, after), 3, ' | '))
    for _key in list_sort(list_distinct(flatten([map_keys(_one) for _one in before || after])))
    if values_of(_key, before) <> values_of(_key, after)
];
