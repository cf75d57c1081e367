-- Did each copy of a trial pass, and what does it add to a score? One row per visible copy.
--: view = true
with scaled as (
    select
        * exclude (reward),
        case
            when scale <> 'categories' then reward
            -- A word that the harness turns into a number, such as `yes`, keeps that number.
            when pass_mark is not null then coalesce(list_contains(passing_categories, category)::int, reward)
        end as reward,
        coalesce(category, if(scale = 'categories', rewards.reward::varchar, null)) as reward_category
    from rewards
    inner join reward_scales
        on reward_scales.benchmark = rewards.benchmark and reward_scales.own_mark is not distinct from rewards.own_mark
)

select
    copy_id,
    scorer,
    reward,
    -- The slack forgives a reward such as 0.1 * 10 summed in floating point.
    case when pass_mark is not null then
        coalesce(if(is_reversed, reward <= pass_mark + 1e-9, reward >= pass_mark - 1e-9), false)
    end as is_success,
    reward_category,
    pass_mark is not null as has_pass_mark,
    pass_mark,
    is_reversed and not is_ranked_by_mean as is_pass_below_mark,
    is_ranked_by_mean,
    missing_reward,
    if(is_ranked_by_mean, coalesce(reward, missing_reward), is_success::int)::double as metric_value,
    is_reversed and is_ranked_by_mean as is_lower_better,
    coalesce(scale = 'unit' and reward not between -1e-9 and 1 + 1e-9, false) as is_reward_out_of_range
from scaled
