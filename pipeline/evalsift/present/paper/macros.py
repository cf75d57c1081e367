"""LaTeX macros for the headline numbers, so that a paper's text follows each new export."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from evalsift.analyze.leads import ranked
from evalsift.present import cells, measures, standings
from evalsift.present.cells import NO_SCORE, p_value, percent
from evalsift.present.latex import prose
from evalsift.present.provenance import VERSION
from evalsift.present.scope import Scope

_HEADER = r"""% Written by evalsift. A number that these trials do not have is undefined, so LaTeX stops at its use.
\def\evalsiftLookUp#1#2#3{\ifcsname evalsift:#1:\detokenize{#2:#3}\endcsname
  \csname evalsift:#1:\detokenize{#2:#3}\endcsname\else\errmessage{evalsift has no #1 for \detokenize{#3}}\fi}
\def\evalsiftDefine#1#2#3{\expandafter\def\csname evalsift:#1:\detokenize{#2}\endcsname{#3}}
"""
_OF_A_SYSTEM = ("Rank", "Score", "Interval", "AsRun", "LeftOut", "CostPerTrial")


def definitions(scope: Scope) -> str:
    """The text of `numbers.tex`. The numbers of the leader are those of the benchmark with the most trials."""
    lines = [rf"\def\evalsift{name}{{{prose(text)}}}" for name, text in (_totals(scope) | _headlines(scope)).items()]
    return _HEADER + "".join(f"{line}\n" for line in [*lines, *_lookups(scope)])


def _totals(scope: Scope) -> dict[str, str]:
    counts = scope.summary
    names = {"Trials": "n_trials", "Systems": "n_systems", "Tasks": "n_tasks", "Runs": "n_runs"}
    names |= {"Lost": "n_lost", "Excluded": "n_excluded"}
    return {name: f"{counts[column]:,}" for name, column in names.items()} | {
        "ExcludedShare": percent(counts["n_excluded"] / counts["n_trials"]),
        "Invalid": f"{(scope.board['status'] == 'invalid').sum():,}",
        "Policy": scope.policy,
        "Version": VERSION,
    }


def _headlines(scope: Scope) -> dict[str, str]:
    if (systems := ranked(scope.board, scope.by)).is_empty():
        return {}
    on_benchmark = pl.col("benchmark").eq_missing(systems["benchmark"][0])
    field = systems.filter(on_benchmark)
    moves = standings.across_policies(scope).filter(on_benchmark)["places_moved"].drop_nulls()
    texts = {
        "Benchmark": str(field["benchmark"][0]),
        "Ranked": f"{field.height:,}",
        "Measure": measures.label(field.row(0, named=True)),
    }
    texts |= {"RanksMoved": f"{(moves > 0).sum():,}", "LargestMove": str(moves.max())}
    for who, row in zip(("Leader", "RunnerUp"), field.head(2).to_dicts(), strict=False):
        texts |= {who: str(row["system"])} | {f"{who}{name}": text for name, text in _of_a_system(row).items()}
    for gap in scope.leads.filter(on_benchmark).head(1).drop_nulls("lead").to_dicts():
        texts["Lead"] = cells.gap(gap["lead"], gap["ranked_by"]).removeprefix("+")
        texts["LeadInterval"] = cells.interval(gap["ci_low"], gap["ci_high"], gap["ranked_by"]).removesuffix("%")
        texts["LeadP"] = p_value(gap["p_corrected"], named=True)
    return texts


def _of_a_system(row: dict[str, Any]) -> dict[str, str]:
    metric = row["ranked_by"]
    texts = {"Score": cells.score(row["_score"], metric, NO_SCORE)}
    if row["_score"] is not None:
        texts["AsRun"] = cells.score(row["_as_run"], metric)
        if row["_low"] is not None:
            texts["Interval"] = cells.interval(row["_low"], row["_high"], metric)
    return texts | {"LeftOut": f"{row['n_excluded']:,}"}


def _lookups(scope: Scope) -> Iterator[str]:
    """Macros that take a system's name, and optionally a benchmark's."""
    if set(scope.by) != {"benchmark", "system"}:
        return
    cost_of = {}
    if scope.summary["has_costs"]:
        costs = scope.report("cost").drop_nulls("cost_per_trial_usd")
        cost_of = dict(zip(costs["benchmark", "system"].rows(), cells.texts(costs, "cost_per_trial_usd"), strict=True))
    rows = scope.board.to_dicts()
    default = _key(rows[0]["benchmark"])
    for name in _OF_A_SYSTEM:
        macro = rf"\evalsift{name}"
        yield rf"\def{macro}{{}}\renewcommand{macro}[2][{default}]{{\evalsiftLookUp{{{name}}}{{#1}}{{#2}}}}"
    keys = pl.Series([f"{_key(row['benchmark'])}:{_key(row['system'])}" for row in rows])
    for key, is_unique, row in zip(keys, keys.is_unique(), rows, strict=True):
        texts = _of_a_system(row) | ({"Rank": str(row["rank"])} if row["rank"] else {})
        if (cost := cost_of.get((row["benchmark"], row["system"]))) is not None:
            texts["CostPerTrial"] = cost
        yield from (
            rf"\evalsiftDefine{{{name}}}{{{key}}}{{{prose(text)}}}" for name, text in texts.items() if is_unique
        )


def _key(name: str | None) -> str:
    """A name with a question mark for each character that LaTeX would act on."""
    return re.sub(r"[^A-Za-z0-9 _./()+@=,-]", "?", " ".join(str(name).split()))
