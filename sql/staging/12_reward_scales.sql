-- On what scale are each benchmark's rewards, and which of them pass?
-- One row per benchmark and mark given for it. `scale` is `unit` (0 to 1), `other` or `categories`. `pass_mark` is null
-- unless the user gave one or the scale is `unit`.
-- A few stray rewards do not make another scale: one above 1 for every twenty that are above 0 and up to 1,
-- or a single negative value, which is how many graders write an error.
with spreads as (
    select
        benchmark,
        own_mark,
        any_value(scorer) as scorer,
        any_value(pass_categories) as passing_categories,
        -- Beside passes and fails, a direction that varies is that of each task's own measure.
        bool_or(is_lower_better is true) and coalesce(
            bool_and(is_lower_better is true) filter (reward is not null) or bool_or(reward not in (0, 1)), true
        ) as is_lower_declared,
        min(reward) filter (is_counted) as lowest,
        max(reward) filter (is_counted) as highest,
        max(reward) filter (is_counted and reward < -1e-9) as highest_negative,
        count(*) filter (is_counted and (reward is not null or category is not null)) as n_rewards,
        count(category) filter (is_counted) as n_categories,
        count(*) filter (is_counted and reward < -1e-9) as n_below,
        count(*) filter (is_counted and reward > 1 + 1e-9) as n_above,
        count(*) filter (is_counted and reward > 0) - n_above as n_positive,
        count(*) filter (is_counted and reward between 1e-9 and 1 - 1e-9) as n_partial
    from rewards
    group by benchmark, own_mark
)

select
    *,
    coalesce(own_mark, if(is_lower_declared, null, $pass_threshold::double)) as given_mark,
    case
        when 2 * n_categories > n_rewards or n_categories > 0 and passing_categories is not null then 'categories'
        when is_lower_declared then 'other'
        when n_above > greatest(n_positive / 20, 1) or n_above > 0 and 2 * n_above >= n_rewards then 'other'
        when lowest < highest_negative and n_below > n_positive / 20 then 'other'
        when n_above > 0 and given_mark > 1 then 'other'
        else 'unit'
    end as scale,
    case scale
        when 'categories' then if(passing_categories is null, null, 1)
        when 'other' then given_mark
        else coalesce(given_mark, 1)
    end as pass_mark,
    pass_mark is null or (scale = 'unit' and given_mark is null and n_partial > 0) as is_ranked_by_mean,
    scale = 'other' and is_lower_declared as is_reversed,
    -- A missing reward is 0, unless that would beat a real one.
    case
        when scale = 'other' then if(is_reversed, highest, least(lowest, 0))
        when pass_mark is not null then 0
    end as missing_reward
from spreads
