-- How well do the verdicts agree with your own labels?
-- A confusion matrix: one row per label, and one `n_` column per blame that evalsift gave. `--labels` names a table
-- with `blame` (or, for `--level cause`, `cause`) and either a trial's id or path, or an `error_message`.
-- `caught_rate` is the share of infra and config labels given either, `wrongly_excused_rate` the share of model
-- labels given either, and `agreement_rate` the share of all labels matched exactly. An audit's sheet is read as
-- `audit` reads it: against the verdicts at its draw, and with each weighted by its number of failures.
--: group = "What went wrong, and what should be run again?"
--: takes = ["where"]
--: by = false
--: options = { labels = "", level = "blame" }
--: choices = { level = ["blame", "cause"] }
with judged as (
    select *, if($level = 'cause', cause, blame) as verdict, (blame in ('infra', 'config'))::int as is_excused
    from labelled  -- by `analyze/steps/accuracy.py`
)

select
    name as label,
    count(*) filter (judged.label = name) as n_labelled,
    count(*) filter (judged.label = name and blame = 'model') as n_model,
    count(*) filter (judged.label = name and blame = 'infra') as n_infra,
    count(*) filter (judged.label = name and blame = 'config') as n_config,
    count(*) filter (judged.label = name and blame = 'unknown') as n_unknown,
    count(*) filter (verdict = name) as n_given,
    count(*) filter (judged.label = name and verdict = name) as n_correct,
    weighted_avg(if(verdict = name, (judged.label = name)::int, null), weight) as precision,
    weighted_avg(if(judged.label = name, (verdict = name)::int, null), weight) as recall,
    weighted_avg(if(labelled_blame in ('infra', 'config'), is_excused, null), weight) as caught_rate,
    weighted_avg(if(labelled_blame = 'model', is_excused, null), weight) as wrongly_excused_rate,
    weighted_avg((judged.label = verdict)::int, weight) as agreement_rate
from (select label as name from judged union select verdict from judged)
cross join judged
group by name
order by list_position(['model', 'infra', 'config', 'unknown'], name), name
