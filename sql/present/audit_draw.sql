-- Which `n_drawn` failures does an audit with this `seed` draw, and in what order are they shown?
-- One row per failure. Each blame is sampled at random: two from each first, and then in proportion to the square root
-- of its number of failures, so that rare verdicts are checked too. A larger draw holds every smaller one of its seed.
-- The order says nothing about the verdict, so the top of a sheet is a fair sample too.
--: keep = true
create or replace view audit_draw as
with failures as (
    select
        copy_id,
        blame,
        row_number() over (partition by blame order by md5(getvariable('seed') || ':' || trial_id)) as turn,
        count(*) over (partition by blame) as n_with_blame,
        md5(trial_id || ':' || getvariable('seed')) as place
    from cohort
    where blame is not null and decided_by <> 'override'
)

select copy_id, place
from failures
qualify row_number() over (order by least(turn, 3), (turn - 0.5) / sqrt(n_with_blame), blame) <= getvariable('n_drawn');
