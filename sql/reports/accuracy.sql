-- How well do the verdicts agree with your own labels?
-- A confusion matrix: one row per label, and one `n_` column per blame that evalsift gave. `--labels` names a table
-- with `blame` (or, for `--level cause`, `cause`) and either a trial's id or path, or an `error_message`.
-- `caught_rate` is the share of infra and config labels given either, `wrongly_excused_rate` the share of model
-- labels given either, and `agreement_rate` the share of all labels matched exactly.
--: group = "What went wrong, and what should be run again?"
--: options = { labels = "", level = "blame" }
--: choices = { level = ["blame", "cause"] }
with labelled as (
    select given.label, given.labelled_blame, cohort.blame, cohort.cause
    from trial_labels as given
    inner join cohort using (trial_id)
    where cohort.blame is not null
    union all
    select label, labelled_blame, blame, cause from message_labels
),

judged as (
    select
        *,
        case getvariable('level') when 'cause' then cause else blame end as verdict,
        is_lost(blame) as is_excused
    from labelled
),

overall as (
    select
        avg(is_excused::int) filter (is_lost(labelled_blame)) as caught_rate,
        avg(is_excused::int) filter (labelled_blame = 'model') as wrongly_excused_rate,
        avg((label = verdict)::int) as agreement_rate
    from judged
),

classes as (
    select label as name from judged union select verdict from judged
),

matrix as (
    select
        name,
        count(*) filter (label = name) as n_labelled,
        count(*) filter (label = name and blame = 'model') as n_model,
        count(*) filter (label = name and blame = 'infra') as n_infra,
        count(*) filter (label = name and blame = 'config') as n_config,
        count(*) filter (label = name and blame = 'unknown') as n_unknown,
        count(*) filter (verdict = name) as n_given,
        count(*) filter (label = name and verdict = name) as n_correct
    from classes
    cross join judged
    group by name
)

select
    name as label,
    matrix.* exclude (name),
    n_correct / nullif(n_given, 0) as precision,
    n_correct / nullif(n_labelled, 0) as recall,
    overall.*
from matrix
cross join overall
order by list_position(['model', 'infra', 'config', 'unknown'], name), name;
