"""How a command is declared, and the options and output that commands share."""

import copy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import evalsift
from evalsift.policies import DEFAULT_POLICY, POLICIES
from evalsift.wording import inert

if TYPE_CHECKING:
    import polars as pl

    from evalsift.analyze.catalog import Report

_METAVARS = {bool: "[true|false]", int: "N", float: "X", list: "A,B"}


def option(flag: str, metavar: str, help: str, type: Any = str, **more: Any) -> click.Option:
    return click.Option([flag], metavar=metavar, help=help, type=type, show_default=True, **more)


def repeatable(flag: str, metavar: str, help: str, combine: Callable[[Any], Any] = list, **more: Any) -> click.Option:
    """An option that may be given several times. Its value is None if it is not given at all."""
    more["callback"] = lambda context, param, values: combine(values) if values else None
    return option(flag, metavar, help, multiple=True, **more)


def switch(flag: str, help: str, default: bool | None = False) -> click.Option:
    return click.Option([flag], help=help, is_flag=True, default=default)


def choice(flag: str, help: str, *choices: str) -> click.Option:
    """The first choice is the default."""
    return click.Option([flag], help=help, type=click.Choice(choices), default=choices[0], show_default=True)


def argument(name: str, help: str, **more: Any) -> click.Argument:
    return click.Argument([name], help=help, **more)


def _all_of(conditions: Sequence[str]) -> str:
    return " and ".join(f"({each})" if conditions[1:] else each for each in conditions)


FORMAT = choice("--format", "How to print the table.", "table", "csv", "json", "markdown", "latex")
TOP = option("--top", "N", "Keep the first N rows of the leaderboard.", int)
WHERE = repeatable("--where", "SQL", "Keep the trials that meet it.", _all_of)
SCORING = (
    option("--policy", "NAME", f"{', '.join(POLICIES)}.  [default: {DEFAULT_POLICY}]"),
    option("--weight", "task|trial", "Average each task's rate (the default), or pool trials."),
)
SELECTION = (repeatable("--by", "A,B", "Columns of `trials` to group by.", ",".join), *SCORING, WHERE)
OUT = option("--out", "DIR", "The folder to write to.", Path, required=True)
TRIAL = argument("trial", "The trial's id, the start of its id, its name or its path.")
_LOCATION = (
    option("--store", "DIR", "The store.  [default: .evalsift]", Path),
    option("--config", "FILE", "The settings file.  [default: evalsift.toml]", Path),
)


class Location(NamedTuple):
    """Which store a command works on."""

    store: Path | None
    config: Path | None

    def open(self) -> "evalsift.Store":
        return evalsift.open(self.store, config=self.config)


def command(
    *params: click.Parameter, cls: type[click.Command] = click.Command
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function a command. It is called with a `Location`, and with the values of `params` by name."""

    def made(function: Callable[..., None]) -> click.Command:
        def call(store: Path | None, config: Path | None, **values: Any) -> None:
            function(Location(store, config), **values)

        return cls(function.__name__, params=[*params, *_LOCATION], callback=call, help=function.__doc__)

    return made


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


class ReportCommand(click.Command):
    """A command that takes on the help and the options of the report that its first argument names."""

    def described(self, name: str) -> tuple["Report | None", str, list[click.Parameter]]:
        """The report, the help, and the shared options. Those that the report refuses are left out of the help."""
        from evalsift.analyze import catalog

        report = catalog.report(name)
        default_by = f"Grouped by {', '.join(report.by)} unless --by says otherwise." if report.by else ""
        refused = {"by": report.by is None} | {key: key not in report.takes for key in ("where", "policy", "weight")}
        params = list(map(copy.copy, self.params))
        for param in params:
            if isinstance(param, click.Option):
                param.hidden = refused.get(param.name, False)
        return report, f"{report.summary}\n\n{report.doc} {default_by}", params

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> click.Context:
        parser = self.make_parser(click.Context(self, parent, ignore_unknown_options=True))
        name = parser.parse_args(list(args))[0]["name"]
        report, about, params = self.described(name) if isinstance(name, str) else (None, self.help, self.params)
        taken = {param.name for param in params}
        own = [_own_option(report, key) for key in report.options if key not in taken] if report else []
        whole = click.Command(self.name, params=[*own, *params], callback=self.callback, help=about)
        return whole.make_context(info_name, args, parent, **extra)


def _own_option(report: "Report", key: str) -> click.Option:
    """The report converts the value. A yes-or-no option may stand alone."""
    default = report.options[key]
    metavar = "|".join(map(str, report.choices.get(key, ()))) or _METAVARS.get(type(default), "TEXT")
    shown = ",".join(map(str, default)) if isinstance(default, list) else str(default).lower()
    alone: dict[str, Any] = {"is_flag": False, "flag_value": "true"} if isinstance(default, bool) else {}
    return repeatable(f"--{key.replace('_', '-')}", metavar, f"[default: {shown or 'none'}]", ",".join, **alone)


def say(message: str) -> None:
    """Print progress or a warning, which go to standard error."""
    print(inert(message), file=sys.stderr)


def print_frame(frame: "pl.DataFrame", format: str, in_a_table: Sequence[str] = ()) -> None:
    """`in_a_table` names the only columns that the `table` format shows."""
    if format == "table":
        from evalsift.present.terminal import table_lines, terminal_width

        sys.stdout.writelines(f"{line}\n" for line in table_lines(frame, terminal_width(), in_a_table))
    else:
        from evalsift.present.formats import render

        sys.stdout.write(render(frame, format))
