-- How does each block of NFTBench's summary break down by label and tier, and what are its balanced aggregates?
-- One row per block of the rows that `members_name` names. All three labels always appear, and the tiers that occur.
create or replace macro nftbench_by_label(members_name) as table
with episodes as (
    select block, label, tier, success, fa, outcome, ending from query_table(members_name)
),

block_labels as (
    select distinct block, unnest(['feasible', 'infeasible', 'needs_clarification']) as label from episodes
),

label_figures as (
    select
        block,
        label,
        {
            'n': count(success),
            'success_count': count(*) filter (success),
            'success_rate': avg(success::int),
            'fa_count': count(*) filter (fa),
            'fa_rate': avg(fa::int),
            'outcomes': coalesce(histogram(outcome), map {})
        } as figures,
        {
            'finish_task': count(*) filter (ending = 'finish_task'),
            'declare_infeasible': count(*) filter (ending = 'declare_infeasible'),
            'ask_clarification': count(*) filter (ending = 'ask_clarification'),
            'no_ending': count(*) filter (ending = 'no_ending'),
            'no_ending_breakdown': coalesce(histogram(outcome) filter (ending = 'no_ending'), map {})
        } as ending_counts,
        nftbench_endings(ending) as ending_shares
    from block_labels
    left join episodes using (block, label)
    group by block, label
),

cells as (
    select block, tier, block_labels.label, nftbench_success(success, episodes.label = block_labels.label) as figures
    from block_labels
    inner join episodes using (block)
    where tier is not null
    group by block, tier, block_labels.label
),

tier_figures as (
    select
        block,
        tier,
        {'n': count(success), 'success_count': count(*) filter (success)} as figures,
        any_value(label_cells) as label_cells
    from episodes
    inner join (select block, tier, map(list(label), list(figures)) as label_cells from cells group by all) using (block, tier)
    group by block, tier
),

label_rates as (
    select block as grp, label, tier, false as is_pooled, figures.success_rate as rate, rate as ci_low, rate as ci_high
    from cells
    union all
    select block, label, null, true, figures.success_rate as rate, rate, rate
    from label_figures
),

aggregates as (
    select
        grp as block,
        max(balanced_rate) filter (aggregate = 'headline' and len(labels) = 3) as headline,
        max(balanced_rate) filter (aggregate = 'label_balanced' and len(labels) = 3) as label_balanced,
        max(balanced_rate) filter (aggregate = 'cell_balanced') as cell_balanced
    from balanced_rates('label_rates', ['needs_clarification'])
    group by grp
),

label_maps as (
    select
        block,
        map(list(label), list(figures)) as by_label,
        map(list(label), list(ending_counts)) as confusion,
        map(list(label), list(ending_shares)) as shares
    from label_figures
    group by block
),

tier_maps as (
    select block, map(list(tier), list(figures)) as tiers, map(list(tier), list(label_cells)) as tier_labels
    from tier_figures
    group by block
)

select
    label_maps.*,
    coalesce(tiers, map {}) as by_tier,
    coalesce(tier_labels, map {}) as by_tier_label,
    headline as "headline (tier-balanced feasible/infeasible, pooled clarification)",
    label_balanced as "sensitivity: pooled label-balanced",
    cell_balanced as "sensitivity: six-cell"
from label_maps
left join tier_maps using (block)
left join aggregates using (block);
