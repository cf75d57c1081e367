"""What a person or a model who judges failures is given, and what their labels do to the scores."""

from collections.abc import Mapping, Sequence

import polars as pl

from evalsift.analyze.reports import run_report
from evalsift.analyze.session import Session
from evalsift.analyze.transcripts import Record

# Within a group, trials of different tasks and systems come first, so that a few of them show its range.
_OPEN = """
select trial_id, failure_group, decided_by
from selected
where is_counted and blame is not null and decided_by <> 'override'
order by
    row_number() over (partition by failure_group, task_id order by trial_id),
    row_number() over (partition by failure_group, system order by trial_id),
    trial_id
"""
_CIRCUMSTANCES = """
with mine as (from all_trials where trial_id in (select unnest($trial_ids::varchar[])) and is_billed),

peers as (
    select
        copy_id, is_success, has_test_results, task_id, if(signature_kind <> 'none', signature, null) as signature,
        reward, unnest([concat('task', benchmark, task_id), concat('run', run_id, system)]) as circle
    from all_trials
    where is_counted and (task_id in (select task_id from mine) or run_id in (select run_id from mine))
),

circles as (
    select
        circle,
        count(*) as n_trials,
        count(reward) as n_scored,
        sum(is_success::int)::bigint as n_passed,  -- null with no pass mark
        count(*) filter (is_success or has_test_results) as n_tested
    from peers
    group by circle
),

alike as (select circle, signature, count(*) as n_alike, count(distinct task_id) as n_tasks from peers group by all),

elsewhere as (
    select
        copy_id,
        list(struct_pack(is_task := circle ^@ 'task', n_trials, n_scored, n_passed, n_tested, n_alike, n_tasks))
            as elsewhere
    from peers semi join mine using (copy_id)
    inner join circles using (circle)
    left join alike using (circle, signature)
    group by copy_id
)

select
    trial_id, environment_setup_s, agent_setup_s, verifier_s, has_reply, output_tokens, agent_exit_code, stop_reason,
    n_last_requests_failed, waiting_error, has_test_results, elsewhere.elsewhere,
    coalesce(agent_error, last_words) as program_error, limits,
    (select max(text) from fact_signals where copy_id = mine.copy_id and channel = 'traceback') as traceback,
    (
        select shortened(list_sort(list(distinct concat_ws(': ', name, text))), 3) from fact_signals
        where copy_id = mine.copy_id and channel in ('limit', 'stop_reason', 'run_error')
    ) as stops
from mine
left join elsewhere using (copy_id)
"""
_SCORES = """
with judged as (
    select
        benchmark, system, task_id, metric_value, is_ranked_by_mean, label.blame is not null as is_labelled,
        not is_excluded_under($policy, trials.blame, is_forgeable, reward) as was_scored,
        if(is_labelled, not is_excluded_under($policy, label.blame, false, reward), was_scored) as is_scored
    from selected as trials
    left join given_labels as label using (trial_id)
    where is_counted
    qualify bool_or(trial_id in (select unnest($trial_ids::varchar[]))) over (partition by benchmark, system)
),

tasks as (
    select
        benchmark, system, bool_or(is_ranked_by_mean) as is_mean,
        avg(coalesce(metric_value, 0)) filter (was_scored) as before,
        avg(coalesce(metric_value, 0)) filter (is_scored) as after
    from judged
    group by benchmark, system, task_id
)

select benchmark, system, bool_or(is_mean) as is_mean, avg(before) as before, avg(after) as after
from tasks
group by benchmark, system
order by abs(avg(after) - avg(before)) desc nulls first, benchmark, system
"""


def open_groups(session: Session, where: str | None) -> pl.DataFrame:
    """The rows of `report failure-groups`, each with the `trial_id` and `decided_by` of those not yet overridden."""
    groups = run_report(session, "failure-groups", where=where).frame
    trials = session.frame(_OPEN).group_by("failure_group").agg("trial_id", "decided_by")
    return groups.join(trials, on="failure_group", maintain_order="left")


def circumstances(session: Session, trial_ids: Sequence[str]) -> dict[str, Record]:
    """What a brief says of each trial beyond its transcript. `elsewhere` counts the trials of its task and its run."""
    rows = session.frame(_CIRCUMSTANCES, {"trial_ids": list(trial_ids)})
    return {row["trial_id"]: row for row in rows.iter_rows(named=True)}


def scores_with(session: Session, blames: Mapping[str, str], trial_ids: Sequence[str]) -> pl.DataFrame:
    """The score of each system that ran one of these trials, `before` and `after` the `blames`; most moved first."""
    labels = pl.DataFrame(list(blames.items()), {"trial_id": pl.String, "blame": pl.String}, orient="row")
    session.register("given_labels", labels)
    session.select()
    return session.frame(_SCORES, {"trial_ids": list(trial_ids)})
