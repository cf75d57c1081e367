"""Reports rearranged to show who leads: the rows to show, each leader against its rivals, the policies side by side."""

from collections.abc import Collection, Sequence

import polars as pl

from evalsift.analyze import leads as leaders
from evalsift.analyze.leads import CORRECTION, MOST_COMPARED
from evalsift.errors import UsageError
from evalsift.policies import POLICIES
from evalsift.present import cells, naming
from evalsift.present.options import Options
from evalsift.present.scope import Scope
from evalsift.wording import counted, listed, suggest

METRICS = {"success_rate": "Success rate", "mean_reward": "Mean reward"}
OF_MEAN_REWARD = {
    "success_rate": "mean_reward",
    "ci_low": "mean_reward_ci_low",
    "ci_high": "mean_reward_ci_high",
    "as_run_rate": "as_run_mean_reward",
}
"""The column that stands in for each figure of the success rate, where a benchmark has no pass mark."""


def scored(board: pl.DataFrame) -> pl.DataFrame:
    """Adds `score`, `low`, `high` and `as_run` in each row's own `ranked_by`. They are null where there is no score.

    A user's own column of one of these names stays as `_own_NAME`, where `dimension` finds it.
    """
    names = ("score", "low", "high", "as_run")
    return board.rename({name: f"_own_{name}" for name in names}, strict=False).with_columns(
        pl.when("has_score").then(pl.when(ranked_by="mean_reward").then(mean).otherwise(rate)).alias(name)
        for name, (rate, mean) in zip(names, OF_MEAN_REWARD.items(), strict=True)
    )


def dimension(name: str, columns: Collection[str]) -> str:
    """The column that holds a dimension, in rows that may have been through `scored`."""
    return f"_own_{name}" if f"_own_{name}" in columns else name


def metrics_text(board: pl.DataFrame) -> str:
    """What these rows are scored by, to start a caption."""
    return listed(METRICS[metric] for metric in board["ranked_by"].unique(maintain_order=True)).capitalize()


def score_text(value: float | None, metric: str) -> str:
    return cells.percent(value) if metric != "mean_reward" or value is None else _reward(value)


def gap_text(value: float, metric: str) -> str:
    """A difference with its sign and no unit: percentage points for rates."""
    if metric == "mean_reward":
        return "+" * (value >= 0) + _reward(value)
    return cells.points(value).removesuffix(" pp").replace("-", "−")


def interval_text(low: float | None, high: float | None, metric: str) -> str:
    if metric != "mean_reward" or low is None or high is None:
        return cells.interval(low, high)
    return f"{_reward(low)} to {_reward(high)}"


def _reward(value: float) -> str:
    return cells.reward(value).replace("-", "−")


def shown(scope: Scope, options: Options) -> pl.DataFrame:
    """The rows of the leaderboard that `systems` and then `top` keep, in `order`, with `_heading` and `_name`."""
    top = min(options.top or scope.board.height, scope.board.height)
    return scope.once(("shown", options.systems, top, options.order), lambda: _shown(scope, options))


def _shown(scope: Scope, options: Options) -> pl.DataFrame:
    board = scope.board
    names = [naming.heading_and_name(row, scope.by) for row in board.select(*scope.by, "n_trials").to_dicts()]
    # Under a prefix, so that a user's own columns of these names can be dimensions.
    board = board.with_columns(
        _heading=pl.Series([heading for heading, _ in names], dtype=pl.String),
        _name=pl.Series([name for _, name in names], dtype=pl.String),
    ).with_columns(_system="system" if "system" in scope.by else "_name")
    if options.systems:
        board = board.filter(pl.col("_system").is_in(_named(options.systems, board["_system"], "--systems")))
    board = board.head(options.top or board.height)
    if options.order in ([], ["score"]):
        return board
    if options.order == ["name"]:
        place = pl.col("_name").str.to_lowercase()
    else:
        known = scope.board["system"] if "system" in scope.by else pl.Series([name for _, name in names])
        first = _named(options.order, known, "--order")
        place = pl.col("_system").replace_strict(first, range(len(first)), default=len(first))
    heading_place = pl.int_range(pl.len()).alias("_place")
    board = board.with_columns(heading_place)
    return board.sort(pl.col("_place").min().over("_heading"), place, "_place").drop("_place")


def _named(given: Sequence[str], systems: pl.Series, option: str) -> list[str]:
    """Names may be joined by commas, unless the whole is itself a name."""
    known = set(systems.drop_nulls())
    names = [part for text in given for part in ([text] if text in known else map(str.strip, text.split(",")))]
    for name in names:
        if name not in known:
            raise UsageError(f"{option} names {name!r}, which is not on the leaderboard.{suggest(name, known)}")
    return list(dict.fromkeys(names))


def kept(frame: pl.DataFrame, scope: Scope, options: Options) -> pl.DataFrame:
    """The rows of a report that are about the groups shown."""
    if not (options.top or options.systems or options.order):
        return frame
    groups = shown(scope, options).select(scope.by)
    if set(scope.by) <= set(frame.columns):
        rows = groups.join(frame, on=scope.by, nulls_equal=True, maintain_order="left_right").select(frame.columns)
        # A group with no counted trial is not on the leaderboard, and a mere ordering must not lose it.
        others = frame.join(groups, on=scope.by, how="anti", nulls_equal=True, maintain_order="left")
        return rows if options.top or options.systems else pl.concat([rows, others])
    for side in (side for side in ("other", "b", "a") if side in frame.columns):
        sides = groups.rename({"system": side})
        frame = sides.join(frame, on=sides.columns, nulls_equal=True, maintain_order="left_right").select(frame.columns)
    return frame


def in_board_order(frame: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """A report's rows with their groups in the leaderboard's order, so that ties fall the same way everywhere."""
    if not scope.by or not set(scope.by) <= set(frame.columns):
        return frame
    places = scope.board.select(scope.by).with_row_index("_place")
    placed = frame.join(places, on=scope.by, how="left", nulls_equal=True, maintain_order="left")
    return placed.sort("_place", nulls_last=True, maintain_order=True).drop("_place")


def is_about_groups(frame: pl.DataFrame, scope: Scope) -> bool:
    """Whether each row is about one of the leaderboard's groups, or about a pair of its systems."""
    has_pairs = "other" in frame.columns or {"a", "b"} <= set(frame.columns)
    return bool(scope.by) and set(scope.by) <= {*frame.columns, *["system"] * has_pairs}


def left_off(scope: Scope, options: Options) -> str:
    """The sentence that says so, if only some groups are shown."""
    n_groups = scope.board.height
    n_shown = shown(scope, options).height if options.systems else min(options.top or n_groups, n_groups)
    noun = "system" if set(scope.by) <= {"benchmark", "system"} and len(scope.summary["benchmarks"]) == 1 else "row"
    if n_shown == n_groups:
        return ""
    first = "" if options.systems else "the first "
    return f"Only {first}{n_shown:,} of {counted(n_groups, noun)} {'is' if n_shown == 1 else 'are'} shown."


def ranked(scope: Scope) -> pl.DataFrame:
    return leaders.ranked(scope.board, scope.by)


def leads(scope: Scope, n_systems: int = MOST_COMPARED) -> pl.DataFrame:
    def compare(kept: str, against: list[str]) -> pl.DataFrame:
        return scope.grouped("benchmark").only(kept).report("compare", against=against)

    return scope.once(("leads", n_systems), lambda: leaders.leads(ranked(scope), compare, n_systems))


def across_policies(scope: Scope) -> pl.DataFrame:
    """One row per group, with its score, rank and number left out under each policy, side by side.

    `places_moved` is how far apart its best and worst ranks are.
    """
    return scope.once("across_policies", lambda: _across_policies(scope))


def _across_policies(scope: Scope) -> pl.DataFrame:
    keys = [*scope.by, "weight"]
    wide = scored(scope.board).select(*keys, "ranked_by", "status")
    for policy in POLICIES:
        name = policy.replace("-", "_")
        figures = {f"{name}_rate": "score", f"{name}_rank": "rank", f"n_{name}": "n_excluded"}
        board = scored(scope.under(policy).board).select(*keys, **figures)
        wide = wide.join(board, on=keys, how="left", nulls_equal=True, maintain_order="left")
    ranks = list(map(rank_column, POLICIES))
    return wide.drop("n_as_run").with_columns(places_moved=pl.max_horizontal(ranks) - pl.min_horizontal(ranks))


def rank_column(policy: str) -> str:
    return f"{policy.replace('-', '_')}_rank"


def moves_text(field: pl.DataFrame, names: Sequence[str], is_whole: bool = True) -> str:
    """How many of these rows of `across_policies` change rank, and which changes most."""
    moves = field["places_moved"]
    if not (n_moved := (moves > 0).sum()):
        return "No rank depends on the policy."
    systems = counted(moves.count(), "system") if is_whole else f"the {counted(moves.count(), 'system')} shown"
    opening, index = f"The rank of {n_moved:,} of {systems} depends on the policy", moves.arg_max() or 0
    if (moves == moves[index]).sum() > 1:
        return f"{opening}, by at most {counted(moves[index], 'place')}."
    ranks = {policy: rank for policy in POLICIES if (rank := field[rank_column(policy)][index]) is not None}
    ends = min(ranks, key=ranks.__getitem__), max(ranks, key=ranks.__getitem__)
    start, stop = (f"{ordinal(rank)} under {policy}" for policy, rank in ranks.items() if policy in ends)
    return f"{opening}; {names[index]} moves furthest, from {start} to {stop}."


def ordinal(n: int) -> str:
    return f"{n}{'th' if n % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def correction_text(leads: pl.DataFrame) -> str:
    """How `p_corrected` was found for all these rows of `leads`, however few of them are shown."""
    sizes = leads["benchmark"].value_counts()["count"]
    if not (sizes > 1).any():
        return "a two-sided paired sign-flip test"
    family = f"its {sizes[0]:,} rivals" if len(sizes) == 1 else "all its rivals"
    purpose = f"which allows for the leader having been picked from the data and tested against {family}"
    return f"a two-sided paired sign-flip test with {CORRECTION}, {purpose}"
