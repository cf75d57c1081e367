"""Read rule files and combine them into a rule set. A bad rule is refused with its file, name and reason."""

import functools
import graphlib
import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import polars as pl

from evalsift.classify.rule import CHANNELS, PHASES, Cause, Rule, RuleSet, expanded, listed
from evalsift.errors import UsageError
from evalsift.formats.files import decode_text
from evalsift.policies import BLAMES
from evalsift.store.settings import converted
from evalsift.wording import suggest

FOLDER = Path(__file__).parent / "rules"
DEFAULT, NO_BASE = "default", "none"
_ASCII_CLASSES = {r"\b": r"(?-u:\b)", r"\w": "[0-9A-Za-z_]", r"\d": "[0-9]"}


class _File(msgspec.Struct, forbid_unknown_fields=True):
    description: str = ""
    extends: str | None = None
    include: list[str] = []
    order: list[str] = []
    is_ascii: bool = False
    precedence: list[str] = []
    untrusted_cause: str | None = None
    not_from_endings: list[str] = []
    disable: list[str] = []
    patterns: dict[str, str | list[str]] = {}
    causes: dict[str, Any] = {}
    rule: list[dict[str, Any]] = []


def built_in_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_rules(
    sources: Sequence[str] = (), causes: Mapping[str, Any] | None = None, locate: Callable[[str], str] = str
) -> RuleSet:
    """The built-in set that `sources` name or extend, under the rule files among them, with `causes` reassigned."""
    paths = [source for source in dict.fromkeys(sources) if source.lower().endswith(".toml") or Path(source).is_file()]
    paths = [path for path in paths if path not in built_in_names()]
    files = [(path, _read(Path(locate(path)))) for path in paths]
    bases = {source for source in sources if source not in paths} | {file.extends for _, file in files if file.extends}
    if len(bases) > 1:
        raise UsageError(
            f"Rules can build on one built-in set, not on {' and '.join(sorted(bases))}. "
            "`evalsift report rule-sets` compares two."
        )
    base = bases.pop() if bases else DEFAULT
    rule_set = RuleSet((), built_in(DEFAULT).causes, {}, {}) if base == NO_BASE else built_in(base)
    for path, file in reversed(files):
        rule_set = _extended(rule_set, file, path, is_users=True)
    return _reassigned(rule_set, causes or {})


@functools.cache
def built_in(name: str) -> RuleSet:
    if name not in built_in_names():
        raise UsageError(
            f"There is no rule set {name!r}.{suggest(name, built_in_names())} "
            f"Use {', '.join(built_in_names())}, or the path of a .toml file."
        )
    return load_built_in(FOLDER / f"{name}.toml")


def load_built_in(path: Path) -> RuleSet:
    file = _read(path)
    base = built_in(file.extends) if file.extends else RuleSet((), {}, {}, {})
    return _extended(base, file, path.stem, is_users=False)


def refuse(place: str, reason: str) -> NoReturn:
    raise UsageError(f"{place}: {reason.rstrip('.')}.")


def _read(path: Path) -> _File:
    try:
        values = tomllib.loads(decode_text(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read the rules in {path}: {error}.") from error
    file = converted(values, _File, f"In {path}", " Each rule starts with [[rule]].")
    if (file.include or file.order) and not path.is_relative_to(FOLDER):
        raise UsageError(f"In {path}: only built-in sets have `include` and `order`. Give --rules once for each file.")
    for name in file.include:
        part = _read(path.parent / name)
        for fragment in file.patterns.keys() & part.patterns.keys():
            raise UsageError(f"In {name}: another file has a pattern called {fragment!r} too.")
        file.patterns |= part.patterns
        file.causes |= part.causes
        file.rule += part.rule
    if file.order:
        for name in {rule["name"] for rule in file.rule} ^ set(file.order):
            refuse(f"In {path.name}, rule {name!r}", "it must be both in `order` and in an included file")
        file.rule.sort(key=lambda rule: file.order.index(rule["name"]))
    return file


def _extended(base: RuleSet, file: _File, label: str, is_users: bool) -> RuleSet:
    """New rules go before those of `base`; one with a name that `base` has takes that rule's place."""
    causes, reassigned = dict(base.causes), set(base.reassigned)
    for name, value in file.causes.items():
        reassigned |= {name} & causes.keys()
        causes[name] = _cause(name, value, causes.get(name), label)
    rules: dict[str, Rule] = {}
    for index, fields in enumerate(file.rule, 1):
        place = f"In {label}, rule {str(fields.get('name', f'number {index}'))!r}"
        rule = _rule(fields, file, place)
        if rules.setdefault(rule.name, rule) is not rule:
            refuse(place, "another rule in the file has the same name")
        if rule.cause and rule.blame and causes.setdefault(rule.cause, Cause(rule.blame)).blame != rule.blame:
            blame = causes[rule.cause].blame
            refuse(place, f"the blame for {rule.cause} is {blame}; name a new cause, or change [causes]")
    for name in file.disable:
        if name not in base.files:
            refuse(f"In {label}, rule {name!r}", f"there is no such rule to disable.{suggest(name, base.files)}")
    for name in filter(None, (*file.precedence, *file.not_from_endings, file.untrusted_cause)):
        if name not in causes:
            raise UsageError(f"In {label}: there is no cause {name!r}.{suggest(name, causes)}")

    new = [rule for rule in rules.values() if rule.name not in base.files]
    kept = [rules.get(rule.name, rule) for rule in base.rules if rule.name not in file.disable]
    order = {cause: position for position, cause in enumerate(file.precedence)}
    ranked = sorted(new, key=lambda rule: order.get(rule.cause or "", len(order)))
    start = min(base.ranks.values(), default=0) - len(new)
    ranks = base.ranks | {rule.name: start + position for position, rule in enumerate(ranked)}
    files = base.files | dict.fromkeys(rules, label)
    untrusted_cause = base.untrusted_cause if file.untrusted_cause is None else file.untrusted_cause or None
    doubted = base.not_from_endings.union(file.not_from_endings)
    rule_set = RuleSet((*new, *kept), causes, ranks, files, frozenset(reassigned), untrusted_cause, doubted)
    if is_users:
        _check_references(rule_set, rules.values())
        for rule in rules.values():
            check_rule(rule, rule_set.place_of(rule))
    return rule_set


def _rule(fields: dict[str, Any], file: _File, place: str) -> Rule:
    _check_blame(fields.get("blame", BLAMES[0]), place)
    rule = converted(fields, Rule, place)

    def compiled(patterns: str | list[str]) -> list[str]:
        try:
            whole = [expanded(pattern, file.patterns) for pattern in listed(patterns)]
        except KeyError as error:
            refuse(place, "{{" + error.args[0] + "}} is not in [patterns], or refers to itself")
        # Unicode word boundaries and classes make a regex many times slower to build and to run.
        table = _ASCII_CLASSES if file.is_ascii else {}
        return [re.sub(r"\\[bwd\\]", lambda found: table.get(found[0], found[0]), pattern) for pattern in whole]

    return msgspec.structs.replace(
        rule,
        pattern=compiled(rule.pattern),
        exclude=compiled(rule.exclude),
        error_type=compiled(rule.error_type),
        first=rule.first and compiled(rule.first)[0],
    )


def check_rule(rule: Rule, place: str, channels: Collection[str] = CHANNELS) -> None:
    """Refuse a rule that cannot be run. The built-in ones are checked by the tests instead of at every start."""
    if rule.cause and rule.flag:
        refuse(place, "it can give a `cause` or a `flag`, not both")
    if not (rule.reads_text or rule.when or rule.requires):
        refuse(place, "it tests nothing; give it a `pattern`, an `error_type`, a `phase` or a `when`")
    if rule.evidence and rule.reads_text:
        refuse(place, "`evidence` is for a rule that reads no text; this one quotes what it matched")
    if not listed(rule.channel):
        refuse(place, "its list of channels is empty")
    for key, known in (("channel", channels), ("phase", PHASES)):
        for value in listed(getattr(rule, key)):
            if value not in known:
                refuse(place, f"there is no {key} {value!r}.{suggest(value, known)} Use {', '.join(known)}")
    if rule.last and not set(rule.channels) & {"tool_output", "tool_input"}:
        refuse(place, "`last` counts tool calls, so it needs the channel tool_output or tool_input")
    for pattern in (*rule.pattern, *rule.exclude, *rule.error_type, *([rule.first] if rule.first else [])):
        try:
            is_vacuous = pl.Series(["", "\x00"]).str.contains(pattern).all()
        except pl.exceptions.PolarsError as error:
            reason = re.search(r"^error: (.*)", str(error), re.MULTILINE)
            refuse(place, f"{pattern!r} is not a regular expression: {reason[1] if reason else error}")
        if is_vacuous:
            refuse(place, f"the pattern {pattern!r} matches every text, even an empty one")
    if rule.when:
        try:
            pl.sql_expr(rule.when)
        except pl.exceptions.PolarsError as error:
            refuse(place, f"`when` is not a SQL condition: {error}")


def _check_references(rule_set: RuleSet, rules: Collection[Rule]) -> None:
    needs = {rule.name: rule.needs for rule in rule_set.rules}
    for rule in rules:
        place = rule_set.place_of(rule)
        if rule.cause and rule.cause not in rule_set.causes:
            hint = suggest(rule.cause, rule_set.causes)
            refuse(place, f"there is no cause {rule.cause!r}.{hint} For a new cause, add its `blame`")
        for other in needs.get(rule.name, ()):
            if other not in needs:
                refuse(place, f"there is no rule {other!r}.{suggest(other, needs)}")
        if not (rule.cause or rule.flag or any(rule.name in others for others in needs.values())):
            refuse(place, "it gives no `cause` or `flag`, and no other rule refers to it")
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        own = next(rule for rule in rules if rule.name in cycle)
        refuse(rule_set.place_of(own), f"it depends on itself: {' -> '.join(cycle)}")


def _reassigned(rule_set: RuleSet, changes: Mapping[str, Any]) -> RuleSet:
    causes = dict(rule_set.causes)
    for name, value in changes.items():
        if name in causes:
            causes[name] = _cause(name, value, causes[name], "evalsift.toml")
        elif not any(name in built_in(other).causes for other in built_in_names()):
            raise UsageError(f"In evalsift.toml, [causes]: there is no cause {name!r}.{suggest(name, causes)}")
    changed = {name for name, cause in causes.items() if cause != rule_set.causes[name]}
    return replace(rule_set, causes=causes, reassigned=rule_set.reassigned | changed)


def _cause(name: str, value: Any, earlier: Cause | None, label: str) -> Cause:
    """`value` is a blame, or a table of fields. A new blame brings its own policy with it."""
    given = value if isinstance(value, dict) else {"blame": value}
    fields = msgspec.structs.asdict(earlier) if earlier else {}
    if given.get("blame", fields.get("blame")) != fields.get("blame"):
        fields |= {"is_retryable": None, "is_terminating": None}
    fields |= given
    place = f"In {label}, cause {name!r}"
    _check_blame(fields.get("blame"), place)
    return converted(fields, Cause, place)


def _check_blame(blame: object, place: str) -> None:
    if blame not in BLAMES:
        refuse(place, f"the blame is one of {', '.join(BLAMES)}, not {blame!r}")
