"""`Store`, the object behind every command and notebook."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from evalsift.api.arguments import check_options, output_file, output_folder
from evalsift.api.state import State
from evalsift.errors import UsageError
from evalsift.store import config as configuration
from evalsift.store.manifest import read_manifest
from evalsift.store.settings import Settings
from evalsift.wording import inert, suggest

if TYPE_CHECKING:
    import altair as alt
    import polars as pl

    from evalsift.analyze.reports import Result
    from evalsift.analyze.search import Patterns
    from evalsift.analyze.session import Session
    from evalsift.analyze.user_sql import UserSql
    from evalsift.api import PathLike
    from evalsift.ingestion.run import IngestCounts
    from evalsift.present.explain import Explanation
    from evalsift.present.transcript import SideBySide, Transcript

T = TypeVar("T")
log = logging.getLogger("evalsift")


class Store:
    """A folder of Parquet files. Each call sees the store's latest committed state, and never a mix of two.

    Threads may share it; their calls take turns. Warnings go to the `evalsift` logger. `last_ingest` holds the
    counts of the ingest that returned this object.
    """

    def __init__(self, path: PathLike, config: PathLike | None = None, last_ingest: IngestCounts | None = None) -> None:
        self.path = Path(configuration.absolute(path))
        read_manifest(self.path)
        self.last_ingest = last_ingest
        self._state = State(self.path, config)
        self._user_sql: tuple[Session, UserSql] | None = None

    @property
    def settings(self) -> Settings:
        return configuration.current(self.path, self._state.config).settings

    def report(
        self,
        name: str,
        by: str | Sequence[str] | None = None,
        policy: str | None = None,
        weight: str | None = None,
        where: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """One report. `policy` defaults to `exclude-infra` and `weight` to `task`; `where` is a SQL condition."""
        result = self.result(name, by=by, policy=policy, weight=weight, where=where, **options)
        for note in result.notes:
            log.warning(inert(note))
        return result.frame

    def result(self, name: str, /, **arguments: Any) -> Result:
        """The same as `report`, with the warnings returned beside the frame instead of logged."""
        from evalsift.analyze import reports

        if name == "findings":
            from evalsift.present import findings

            return self._read(lambda session: findings.result(session, **arguments))
        sides = [arguments[side] for side in ("a", "b") if arguments.get(side)]
        result = self._comparing(lambda session: reports.run_report(session, name, **arguments), *sides)
        idle = reports.idle_options(result.request.report, arguments.get("policy"), arguments.get("weight"))
        return replace(result, notes=[*idle, *result.notes])

    def reports(self) -> pl.DataFrame:
        """The reports that there are, and what each answers."""
        from evalsift.analyze import reports

        return reports.list_reports()

    def sql(self, query: str, params: dict[str, Any] | None = None, **frames: pl.DataFrame) -> pl.DataFrame:
        """Any DuckDB query over the views. `params` fills `$name` placeholders, and each of `frames` is a table.

        The tables and variables that it creates last until the store changes, and no report sees them.
        """
        from evalsift.analyze.user_sql import UserSql

        def run(session: Session) -> pl.DataFrame:
            if self._user_sql is None or self._user_sql[0] is not session:
                self._user_sql = session, UserSql(session)
            return self._user_sql[1].results(query, params, frames)

        return self._read(run)

    def table(self, name: str) -> pl.DataFrame:
        """A whole view, such as `trials`, in a fixed order."""
        from evalsift.analyze import views

        return self._read(lambda session: views.table(session, name))

    def chart(self, name: str, **options: Any) -> alt.TopLevelMixin:
        """An Altair chart. It takes `by`, `policy`, `weight` and `where` as its report does."""
        from evalsift.present.charts import files

        return self._read(lambda session: files.altair_chart(session, name, **options))

    def classify(self, rules: PathLike | Sequence[PathLike] | None = None, overrides: PathLike | None = None) -> None:
        """Write verdicts, and remember the choice for later reports.

        `rules` is a built-in set (`default`, `deepagents`, `vero`), rule files, or both; by default, what
        `evalsift.toml` says, else `default`. `overrides` is a CSV of per-trial verdicts, which adds to those given
        before; an empty string undoes them all. Given alone, it leaves the rules as they are.
        """
        configured = configuration.current(self.path, self._state.config).config_seen.get("rules", [])
        given = [rules] if isinstance(rules, str | os.PathLike) else rules or configured
        sources = [configuration.rule_source(name) for name in given]

        def changes_to(settings: Settings) -> dict[str, Any]:
            changes: dict[str, Any] = {} if rules is None and overrides is not None else {"rules": sources}
            if overrides:
                return changes | _with_overrides(settings, overrides)
            return changes if overrides is None else changes | {"overrides": None}

        self._state.change(changes_to)

    def configure(self, **settings: Any) -> None:
        """Change settings that the store remembers. They have the names and shapes of `evalsift.toml`."""
        self._state.change(lambda _: configuration.normalised(settings, Path.cwd(), "the settings"))

    def explain(self, trial: str) -> Explanation:
        """Why a trial, given by id, prefix or path, got its verdict."""
        from evalsift.analyze import explain
        from evalsift.present.explain import Explanation

        return Explanation(**vars(self._read(lambda session: explain.explain(session, trial))))

    def transcript(self, trial: str, other: str | None = None) -> Transcript | SideBySide:
        """A trial's prompt, messages, calls, tests and verdict. With `other`, the two side by side."""
        from evalsift.analyze.transcripts import transcripts
        from evalsift.classify.labelled_trials import find_trial
        from evalsift.present.transcript import SideBySide, Transcript

        names = [trial] if other is None else [trial, other]
        found = self._read(lambda session: transcripts(session, [find_trial(session.snapshot, name) for name in names]))
        shown = [Transcript(**vars(each)) for each in found]
        return shown[0] if other is None else SideBySide(shown)

    def brief(self, trial: str) -> str:
        """About a page with what is needed to judge a trial, and without its verdict."""
        from evalsift.classify.labelled_trials import find_trial
        from evalsift.present.brief import briefs

        return self._read(lambda session: briefs(session, [find_trial(session.snapshot, trial)])[0].text)

    def search(
        self,
        pattern: Patterns,
        channel: Patterns | None = None,
        *,
        exclude: Patterns | None = None,
        tool: str | None = None,
        where: str | None = None,
    ) -> pl.DataFrame:
        """One row per message, call or log that matches a regular expression, with the text around the match."""
        from evalsift.analyze import search

        query = search.query(pattern, channel, exclude, tool)
        rows, coverage = self._read(lambda session: search.search(session, query, where))
        if rows.is_empty():
            log.warning(coverage)
        return rows

    def tag(
        self,
        name: str,
        pattern: Patterns | None = None,
        channel: Patterns | None = None,
        *,
        exclude: Patterns | None = None,
        tool: str | None = None,
        ask: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Add a column to `trials` that says whether `search` finds the trial, and count each of its values.

        With `ask` in place of a pattern, it holds a model's answer to that question, and `NAME_quotation` the words
        that show it. That takes `model` and the other options of `judge`, `choices` and `max_chars`.
        """
        import polars as pl

        from evalsift.analyze import search

        if ask is not None and not (pattern or channel or exclude or tool):
            from evalsift.classify import annotations
            from evalsift.review.model import Model
            from evalsift.review.questions import answers

            check_options("tag", options, answers, Model)
            found = self._read(lambda session: answers(session, name, ask, **options))
            if options.get("dry_run"):
                return found
            self._state.change(lambda old: {"annotations": annotations.replaced(self.path, old.annotations, found)})
        elif pattern is not None and ask is None and not options:
            tag = search.query(pattern, channel, exclude, tool)
            self._state.change(lambda settings: {"tags": settings.tags | {name: tag}})
        else:
            raise UsageError(
                f"Give a pattern after {name!r}, or else --ask and --model, each with its own options. "
                "To remove a tag, use `evalsift untag`."
            )

        def values(session: Session) -> pl.DataFrame:
            counted = session.snapshot.derived("all_trials").filter("is_counted")
            return session.snapshot.derived("own_columns").join(counted, on="copy_id", how="semi").collect()

        trials = self._read(values)
        return (
            trials.group_by(name)
            .agg(pl.len().cast(pl.Int64).alias("n_trials"))
            .sort(name, descending=True, nulls_last=True)
        )

    def annotate(self, labels: pl.DataFrame | PathLike) -> list[str]:
        """Add the columns of a frame or file to the trials that its rows name, and return their names in `trials`.

        A column that is there already keeps its values for the other trials.
        """
        from evalsift.classify import annotations

        columns, warnings = self._read(lambda session: annotations.columns_of(session.snapshot, labels))
        self._state.change(
            lambda settings: {"annotations": annotations.added(self.path, settings.annotations, columns)}
        )
        for warning in warnings:
            log.warning(inert(warning))
        return list(columns)

    def tags(self) -> pl.DataFrame:
        """The tags and annotations that the store remembers."""
        from evalsift.classify import tags

        return tags.listing(self.settings)

    def untag(self, *names: str) -> None:
        """Remove tags or annotations."""

        def changes_to(settings: Settings) -> dict[str, Any]:
            own: dict[str, dict[str, Any]] = {"tags": settings.tags, "annotations": settings.annotations}
            known = [name for each in own.values() for name in each]
            for name in set(names) - set(known):
                raise UsageError(f"There is no tag or annotation {name!r}.{suggest(name, known)}")
            return {key: {k: v for k, v in each.items() if k not in names} for key, each in own.items()}

        self._state.change(changes_to)

    def compare(self, a: Any, b: Any, **options: Any) -> pl.DataFrame:
        """The difference between two systems, runs or paths, paired by task.

        With `fail_if_worse=True`, and perhaps a `margin`, `is_accepted`, `outcome` and `reason` say whether B may pass.
        """
        from evalsift.analyze import gate

        is_gate = options.pop("fail_if_worse", False)
        if not is_gate and options.pop("margin", None) is not None:
            raise UsageError("--margin goes with --fail-if-worse.")
        if not is_gate:
            return self.report("compare", a=a, b=b, **options)
        check_options("--fail-if-worse", options, gate.judge)
        return self._comparing(lambda session: gate.judge(session, a, b, **options), a, b)

    def audit(
        self,
        n: int = 100,
        seed: int = 1,
        out: PathLike | None = None,
        where: str | None = None,
        show_verdicts: bool = False,
    ) -> pl.DataFrame:
        """A random sample of failures to label, for `report("audit", labels=...)`. `out` is a CSV file to write."""
        from evalsift.review.sheet import draw

        file = None if out is None else output_file(out)
        return self._read(lambda session: draw(session, n, seed, where, show_verdicts, file))

    def review(
        self, out: PathLike = "review.csv", where: str | None = None, sheet: PathLike | None = None
    ) -> pl.DataFrame:
        """Step through the failure groups, reading keys from standard input, and return the labels given.

        They are saved in `out`, which the store applies as overrides. With `sheet`, fill in that audit's sheet instead.
        """
        from evalsift.review import screen

        if sheet is not None and where:
            raise UsageError("A sheet is labelled from the top down, so give --where to `evalsift audit` instead.")
        file = output_file(sheet or out)

        def remember() -> None:
            self._state.change(lambda settings: _with_overrides(settings, file), is_checked=False)

        if sheet is not None:
            return self._read(lambda session: screen.review_sheet(session, file))
        return self._read(lambda session: screen.review_groups(session, file, where, remember))

    def judge(self, model: str, out: PathLike | None = None, where: str | None = None, **options: Any) -> pl.DataFrame:
        """Have a model propose a blame for the unknown and doubtful failures, or for those that `where` keeps.

        No verdict changes until `classify(overrides=out)`. The options are `base_url`, `dry_run`, `max_cost` (in US
        dollars), `concurrency`, `retries` and `timeout` (in seconds). A dry run returns the briefs, and sends nothing.
        """
        from evalsift.review.judge import judge
        from evalsift.review.model import Model

        check_options("judge", options, Model)
        asked, file = Model(model, **options), None if out is None else output_file(out)
        return self._read(lambda session: judge(session, asked, file, where))

    def check(self, **options: Any) -> pl.DataFrame:
        """Whether each system's score, or each run's, is valid, and why not."""
        from evalsift.analyze import validity

        check_options("check", options, validity.check)
        return self._read(lambda session: validity.check(session, **options))

    def export_tables(self, out: PathLike) -> list[Path]:
        """Write each view as plain Parquet, and return the files."""
        from evalsift.analyze import views

        folder = output_folder(out)
        return self._read(lambda session: views.export(session, folder))

    def export_html(self, out: PathLike, **options: Any) -> Path:
        """Write the report page as `index.html` in the folder `out`, and return the file."""
        from evalsift.present import html
        from evalsift.present.scope import Scope

        check_options("export html", options, Scope.of, html.write)
        folder, all_trials = output_folder(out), options.pop("all_trials", False)
        return self._read(lambda session: html.write(Scope.of(session, **options), folder, all_trials))

    def export_paper(self, out: PathLike, **options: Any) -> list[Path]:
        """Write figures, tables, a methods paragraph and provenance, and return the files."""
        from evalsift.present import paper

        folder = output_folder(out)
        return self._read(lambda session: paper.export(session, folder, **options))

    def export_nftbench(self, out: PathLike) -> str:
        """Write NFTBench's own three files, and return the summary that it would print."""
        from evalsift.present import nftbench

        folder = output_folder(out)
        return self._read(lambda session: nftbench.export(session, folder))

    def prune(self, force: bool = False) -> list[str]:
        """Forget the runs whose logs were wholly deleted, and return their paths.

        Only with `force` does it forget those whose disk may merely be unmounted, or the store's last runs.
        """
        from evalsift.ingestion.run import prune

        return prune(self.path, force=force)

    def _read(self, action: Callable[[Session], T]) -> T:
        return self._state.read(action)

    def _comparing(self, action: Callable[[Session], T], *sides: object) -> T:
        """The side of a comparison may be a run that `evalsift run` has since set aside."""
        if not sides or not read_manifest(self.path).set_aside:
            return self._read(action)
        if not any("@" in str(side) for side in sides):  # such as agent@previous
            with suppress(UsageError):
                return self._read(action)
        return self._state.read(action, with_set_aside=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path, self._state.config, self.last_ingest)

    def __repr__(self) -> str:
        return f"evalsift.open({str(self.path)!r})"

    def _repr_html_(self) -> str:
        from evalsift.present import overview
        from evalsift.present.scope import Scope

        return self._read(lambda session: overview.summary_html(Scope(session)))


def _with_overrides(settings: Settings, file: PathLike) -> dict[str, Any]:
    new = configuration.absolute(file)
    files = [*(path for path in settings.override_files if path != new), new]
    return {"overrides": files if len(files) > 1 else new}
