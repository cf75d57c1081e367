-- Where does each group stand among its peers? One row per group that is ranked. Equal scores share a rank.
create or replace view ranks as
select grp, rank() over (partition by peers order by round(ranked_score, 12) desc) as rank
from rates
inner join validity using (grp)
where is_ranked;
