-- Which groups does `--top` keep? One row for each of the first `n_top` in each of the leaderboard's rankings.
-- It is empty where `--by` makes no ranking, as `--by benchmark` does not.
create or replace view leading_groups as
select unnest(grp)
from rates
inner join validity using (grp)
left join ranks using (grp)
where rates.n_trials > 0 and peers <> to_json(grp)::varchar
qualify row_number() over (
    partition by peers order by rank, has_score desc, round(ranked_score, 12) desc, grp
) <= getvariable('n_top');
