"""Say in a few lines what a store holds and what an ingest did."""

from collections import Counter

from evalsift.analyze.session import Session
from evalsift.ingestion.run import IngestCounts
from evalsift.store.settings import rule_set_name
from evalsift.wording import counted

_PROBLEMS_SHOWN = 3
_KINDS_SHOWN = 4


def describe_contents(session: Session, counts: IngestCounts | None) -> list[str]:
    """What was found of each format, what is not counted, what was passed over, and what could not be read."""
    session.set_roots(counts.roots if counts else ())
    rows = session.rows("select source, n_trials, n_runs, n_elsewhere, n_deleted, uncounted from store_contents")
    found = ", ".join(f"{counted(n, f'{source} trial')} in {counted(runs, 'run')}" for source, n, runs, *_ in rows if n)
    lines = [f"Read {found or 'no finished trial'}."]
    if n_records := sum(part.n_rows for part in session.snapshot.manifest.parts_of("execution_records")):
        lines[0] += f" Also {counted(n_records, 'execution record')} (`evalsift report executions`)."
    if counts and (n_elsewhere := sum(row[3] for row in rows)):
        lines[0] += f" {n_elsewhere:,} of them came from other paths, ingested into this store before."
    if counts and counts.n_unchanged:
        lines[0] += f" {counts.n_read:,} of {counts.found.total():,} logs were new or changed."
    if n_deleted := sum(row[4] for row in rows):
        lines.append(f"The logs of {n_deleted:,} of them no longer exist. `evalsift prune` forgets such runs.")
    if uncounted := sum((Counter(by_reason) for *_, by_reason in rows), Counter[str]()):
        reasons = ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in sorted(uncounted.items()))
        lines.append(f"Not counted: {reasons} (see `uncounted_trials`).")
    if counts and (n_files := counts.passed_over.total()):
        kinds = ", ".join(f"{n:,} {kind}" for kind, n in counts.passed_over.most_common(_KINDS_SHOWN))
        more = ", ..." if len(counts.passed_over) > _KINDS_SHOWN else ""
        lines.append(f"Passed over {counted(n_files, 'other file')} ({kinds}{more}).")
    lines += counts.notes if counts else []
    query = "select count(*) over (), path, reason from problems order by kind <> 'conflict', path, reason limit $n"
    if problems := session.rows(query, {"n": _PROBLEMS_SHOWN}):
        lines.append(f"{counted(problems[0][0], 'problem')} (see `evalsift report problems`):")
        lines += [f"  {path}: {reason}" for _, path, reason in problems]
    return lines


def describe_verdicts(session: Session) -> str:
    counts = session.rows(
        "select blame, count(*) from verdicts where rule_set = $rule_set group by all order by 2 desc, 1"
    )
    n_failures = sum(n for _, n in counts)
    blames = ": " + ", ".join(f"{n:,} {blame}" for blame, n in counts) if counts else ""
    rules = rule_set_name(session.snapshot.settings.rules)
    return f"Classified {counted(n_failures, 'failure')} with the {rules} rules{blames}."
