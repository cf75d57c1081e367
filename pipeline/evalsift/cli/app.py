"""The Typer application, and the options and output that commands share."""

import argparse
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
import typer.core

import evalsift
from evalsift.errors import UsageError
from evalsift.policies import DEFAULT_POLICY, POLICIES
from evalsift.wording import inert

if TYPE_CHECKING:
    import polars as pl

    from evalsift.analyze.catalog import Report

app = typer.Typer(
    help="Find out whose fault each failure was, and what the score is once broken trials are set aside.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
export_app = typer.Typer(help="Write tables, a report page or a paper's figures to a folder.", no_args_is_help=True)
app.add_typer(export_app, name="export")

_METAVARS = {bool: "[true|false]", int: "N", float: "X", list: "A,B"}
Format = Literal["table", "csv", "json", "markdown", "latex"]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the table.")]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
WhereOption = Annotated[list[str] | None, typer.Option("--where", metavar="SQL", help="Keep the trials that meet it.")]
PolicyOption = Annotated[
    str | None, typer.Option("--policy", metavar="NAME", help=f"{', '.join(POLICIES)}.  [default: {DEFAULT_POLICY}]")
]
WeightOption = Annotated[
    str | None,
    typer.Option("--weight", metavar="task|trial", help="Average each task's rate (the default), or pool trials."),
]


@dataclass(frozen=True)
class Location:
    """Which store a command works on."""

    store: Annotated[Path | None, typer.Option(metavar="DIR", help="The store.  [default: .evalsift]")] = None
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The settings file.  [default: evalsift.toml]")
    ] = None

    def open(self) -> "evalsift.Store":
        return evalsift.open(self.store, config=self.config)


@dataclass(frozen=True)
class Selection:
    """The options that every report takes."""

    by: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns of `trials` to group by.")] = None
    policy: PolicyOption = None
    weight: WeightOption = None
    where: WhereOption = None

    @property
    def arguments(self) -> dict[str, Any]:
        """As the Python methods take them. Two `--by` lists add up."""
        return vars(self) | {"by": ",".join(self.by) if self.by else None, "where": all_of(self.where)}


def all_of(where: list[str] | None) -> str | None:
    """Two `--where` conditions both hold."""
    return " and ".join(f"({each})" if where[1:] else each for each in where) if where else None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer has no groups of options, so a parameter that is a dataclass becomes an option for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }

    def call(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    options = [each for name, each in parameters.items() if name not in groups]
    for group in reversed(groups.values()):
        options += inspect.signature(group).parameters.values()
    vars(call)["__signature__"] = inspect.Signature(options)
    call.__name__, call.__doc__ = command.__name__, command.__doc__
    return call


class ReportCommand(typer.core.TyperCommand):
    """A command that takes on the help and the options of the report named. Their values are left in `context.obj`.

    Typer leaves those options to argparse, in which a yes-or-no option may stand alone or take a value.
    """

    allow_extra_args = ignore_unknown_options = True

    def report_for(self, name: str) -> "Report | None":
        from evalsift.analyze import catalog

        report = catalog.report(name)
        default_by = f"Grouped by {', '.join(report.by)} unless --by says otherwise." if report.by else ""
        self.help = f"{report.summary}\n\n{report.doc} {default_by}"
        refused = {"by": report.by is None} | {key: key not in report.takes for key in ("where", "policy", "weight")}
        for param in self.params:
            if isinstance(param, typer.core.TyperOption):
                param.hidden = refused.get(param.name or "", False)
        return report

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.token_normalize_func = lambda flag: flag.replace("_", "-")
        name = self.make_parser(ctx).parse_args(list(args))[0].get("name")
        report = self.report_for(name) if name else None
        options, choices = (report.options, report.choices) if report else ({}, {})
        parser, self.own_options = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False), {}
        for key, default in options.items():
            flag, is_flag = f"--{key.replace('_', '-')}", isinstance(default, bool)
            parser.add_argument(
                *{flag, f"--{key}"}, action="append", nargs="?" if is_flag else None, const=is_flag or None
            )
            metavar = "|".join(map(str, choices.get(key, ()))) or _METAVARS.get(type(default), "TEXT")
            shown = ",".join(map(str, default)) if isinstance(default, list) else str(default).lower()
            self.own_options[flag] = f"{flag} {metavar}", f"[default: {shown or 'none'}]"
        try:
            given, unknown = parser.parse_known_args(super().parse_args(ctx, args))
        except argparse.ArgumentError as error:
            raise UsageError(f"In the {name} {self.name}, {error}.") from None
        if unknown:
            own = ", ".join(self.own_options) or "none"
            raise UsageError(f"The {name} {self.name} has no option {unknown[0]}. Its own: {own}.")
        ctx.obj = {key: ",".join(map(str, values)) for key, values in vars(given).items() if values}
        return []

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if own_options := getattr(self, "own_options", None):
            with formatter.section("Its own options"):
                formatter.write_dl(list(own_options.values()))


class ChartCommand(ReportCommand):
    def report_for(self, name: str) -> "Report | None":
        from evalsift.analyze import catalog
        from evalsift.present.charts import kind_of

        kind = kind_of(name)
        self.help = f"Draw a chart: {kind.title}."
        return catalog.report(kind.report) if kind.report else None


def say(message: str) -> None:
    """Print progress or a warning, which go to standard error."""
    print(inert(message), file=sys.stderr)


def print_frame(frame: "pl.DataFrame", format: Format, in_a_table: Sequence[str] = ()) -> None:
    """`in_a_table` names the only columns that the `table` format shows."""
    if format == "table":
        from evalsift.present.terminal import table_lines, terminal_width

        sys.stdout.writelines(f"{line}\n" for line in table_lines(frame, terminal_width(), in_a_table))
    else:
        from evalsift.present.formats import render

        sys.stdout.write(render(frame, format))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"evalsift {evalsift.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
