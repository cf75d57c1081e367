-- What to sort tiers by: words for difficulty go from easy to hard, numbers by their value, and the rest by name.
create or replace macro tier_order(tier) as
(
    list_position(['trivial', 'easy', 'low', 'medium', 'hard', 'high', 'expert', 'extreme'], lower(tier)),
    try_cast(regexp_extract(tier, '[0-9]+') as double),
    tier
);
