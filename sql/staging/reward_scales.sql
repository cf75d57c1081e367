-- On what scale are each benchmark's rewards, and which of them pass?
-- One row per benchmark. `scale` is `unit` (0 to 1), `other` or `categories`. `pass_mark` is null unless the user gave
-- one or the scale is `unit`. A few stray rewards do not make another scale: one above 1 for every twenty that are
-- above 0 and up to 1, or a single negative value, which is how many graders write an error.
create or replace view reward_scales as
with spreads as (
    select
        chosen_benchmark,
        benchmark_scoring(chosen_benchmark) as own,
        any_value(chosen_scorer) as scorer,
        min(chosen_reward) filter (reason is null) as lowest,
        max(chosen_reward) filter (reason is null) as highest,
        max(chosen_reward) filter (reason is null and chosen_reward < -1e-9) as highest_negative,
        count(*) filter (reason is null and (chosen_reward is not null or chosen_category is not null)) as n_rewards,
        count(chosen_category) filter (reason is null) as n_categories,
        count(*) filter (reason is null and chosen_reward < -1e-9) as n_below,
        count(*) filter (reason is null and chosen_reward > 1 + 1e-9) as n_above,
        count(*) filter (reason is null and chosen_reward > 0) - n_above as n_positive
    from identified_copies
    group by chosen_benchmark
)

select
    *,
    case
        when own.lower_is_better then 0 - own.pass_threshold
        else coalesce(own.pass_threshold, getvariable('given_pass_threshold')::double)
    end as given_mark,
    case
        when 2 * n_categories > n_rewards or n_categories > 0 and own.pass_categories is not null then 'categories'
        when own.lower_is_better then 'other'
        when n_above > greatest(n_positive / 20, 1) or n_above > 0 and 2 * n_above >= n_rewards then 'other'
        when lowest < highest_negative and n_below > n_positive / 20 then 'other'
        when n_above > 0 and given_mark > 1 then 'other'
        else 'unit'
    end as scale,
    case scale
        when 'categories' then if(own.pass_categories is null, null, 1)
        when 'other' then given_mark
        else coalesce(given_mark, 1)
    end as pass_mark
from spreads;
