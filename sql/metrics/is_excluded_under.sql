-- Does this trial leave the denominator under this policy? A pass never does.
create or replace macro is_excluded_under(policy, blame, is_forgeable, reward) as
coalesce(
    case policy
        when 'exclude-infra' then is_lost(blame)
        when 'strict' then is_lost(blame) and not is_forgeable
        when 'scored-only' then reward is null
    end,
    false
);
