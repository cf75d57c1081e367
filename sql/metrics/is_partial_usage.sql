-- Do these `usage_repairs` say that a trial's usage covers only part of its work, and so is a lower bound?
create or replace macro is_partial_usage(usage_repairs) as
coalesce(
    regexp_matches(
        usage_repairs,
        'calls_without_usage|last_call_only|steps_without_usage|totals_below_calls|stream_cut_short|input_too_small'
    ),
    false
);
