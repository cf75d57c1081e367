"""Draw the sheet of an audit."""

from pathlib import Path

import polars as pl

from evalsift.analyze.draws import record_draw, seed_now
from evalsift.analyze.session import Session
from evalsift.errors import EvalsiftError, UsageError
from evalsift.present.brief import briefs
from evalsift.review import label_files

# Each blame is sampled at random: two from each first, and then in proportion to the square root of its number of
# failures, so that rare verdicts are checked too. A larger draw holds every smaller one of its seed. Neither the order
# nor the brief depends on the verdict, so the top of a sheet is a fair sample, and leads nobody.
_DRAW = """
with failures as (
    select
        copy_id,
        blame,
        row_number() over (partition by blame order by md5($seed || ':' || trial_id)) as turn,
        count(*) over (partition by blame) as n_with_blame
    from selected
    where is_counted and blame is not null and decided_by <> 'override'
),

drawn as (
    select copy_id from failures order by least(turn, 3), (turn - 0.5) / sqrt(n_with_blame), blame limit $n_drawn
)

select
    trial_id as trial,
    null::varchar as blame,
    null::varchar as note,
    task_id as task,
    reward,
    nullif(left(concat_ws(': ', error_type, error_message), 2000), '') as error,
    null::varchar as brief,
    path,
    selected.blame as our_blame,
    cause as our_cause,
    evidence as our_evidence
from drawn
inner join selected using (copy_id)
order by md5(trial_id || ':' || $seed)
"""


def draw(session: Session, n: int, seed: int, where: str | None, show_verdicts: bool, out: Path | None) -> pl.DataFrame:
    """One row for each of `n` failures, with an empty `blame` and the brief needed to fill it in."""
    if not 0 < n < 2**63:
        raise UsageError(f"--n takes a whole number from 1, not {n}.")
    if out and label_files.earlier(out, "trial", "blame")["blame"].count():
        raise UsageError(f"{out} exists, and is not an empty sheet. Give another --out, or delete it.")
    session.select(where=where)
    sheet = session.frame(_DRAW, {"n_drawn": n, "seed": seed_now(session.snapshot, seed)})
    if sheet.is_empty():
        raise EvalsiftError(f"There is nothing to audit: {'--where keeps' if where else 'the store holds'} no failure.")
    sheet = sheet.with_columns(
        brief=pl.Series([brief.text for brief in briefs(session, sheet["trial"].to_list())]),
        draw=pl.lit(record_draw(session.snapshot, sheet["trial"], session.frame("select trial_id from selected"))),
    )
    sheet = label_files.safe_ids(sheet if show_verdicts else sheet.select(pl.exclude("^our_.*$")))
    if out:
        label_files.write(sheet, out)
    return sheet
