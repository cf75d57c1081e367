"""The report page: one file, with its scripts and data inside, that needs no network.

Python works out every figure, under each policy, and packs it. The files in `scripts` only lay it out.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import polars as pl

from evalsift.analyze.home_folders import frame_without_home, without_home
from evalsift.policies import POLICIES, WEIGHTS
from evalsift.present import measures, provenance
from evalsift.present.declarations import OUTLINE
from evalsift.present.html import evidence, vega
from evalsift.present.html.sections import Block, Blocks
from evalsift.present.naming import MARKS
from evalsift.present.palette import THEMES
from evalsift.present.scope import Scope
from evalsift.store import atomic
from evalsift.store.settings import rule_set_name
from evalsift.wording import counted, listed

MAX_BYTES = 9_500_000
_SHARE_FOR_LIST = 0.6
_MAX_LISTED = 100_000
_CLEANED_AT_ONCE = 25
_FOLDER = Path(__file__).parent
_SCRIPTS = "elements data address tables grid charts standings findings trial views page"
_STYLES = ("page", "tables", "views", "print")


def write(scope: Scope, out: Path, all_trials: bool = False) -> Path:
    """Write `index.html` in the folder `out`."""
    content = _page(scope, all_trials)
    with atomic.exporting(out) as folder:
        (folder / "index.html").write_bytes(content)
    return out / "index.html"


def _page(scope: Scope, all_trials: bool) -> bytes:
    """The page. The list of trials, and then their logs, get the room that the reports leave."""
    blocks = Blocks(scope)
    trials = scope.view("trial_list", max_trials=scope.summary["n_trials"] if all_trials else _MAX_LISTED)
    parts = blocks.parts()
    start, end = _frame(blocks, parts).rsplit(b"<!-- packs -->", 1)
    elements = [start, *_packed(parts.items())]
    room = MAX_BYTES - sum(map(len, elements)) - len(end)
    [listing] = _packed([("trials", evidence.listing(trials, blocks))])
    if not all_trials and len(listing) > (allowed := max(room * _SHARE_FOR_LIST, 100_000)):
        trials = trials.head(int(trials.height * allowed / len(listing)))
        [listing] = _packed([("trials", evidence.listing(trials, blocks))])
    room -= len(listing)
    for element in _packed(evidence.packs(scope.session, trials)):
        room -= len(element)
        if room < 0 and not all_trials:
            break
        elements.append(element)
    return b"".join([*elements, listing, end])


def _frame(blocks: Blocks, parts: dict[str, Block]) -> bytes:
    """All but the packed data."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"counted": counted, "listed": listed}
    text = environment.get_template("page.html").render(
        scope=blocks.scope,
        policies=POLICIES,
        themes=THEMES,
        outline=OUTLINE,
        statuses=MARKS.values(),
        sections=blocks.sections(parts),
        opening=parts[blocks.scope.policy],
        settings=blocks.scope.session.snapshot.settings,
        provenance=provenance,
        rule_set_name=rule_set_name,
        weights=WEIGHTS,
        scoring=measures.definitions(blocks.scope, only_unusual=False),
        style="".join((_FOLDER / "styles" / f"{name}.css").read_text(encoding="utf-8") for name in _STYLES),
        script="\n".join((_FOLDER / "scripts" / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS.split()),
    )
    return without_home(text).encode().replace(b"/* vega */", vega.script(), 1)


def _packed(values: Iterable[tuple[str, Any]]) -> Iterator[bytes]:
    """Compressed JSON in base64, which has no character that could end its element. `scripts/data.js` unpacks it."""
    texts = ((name, msgspec.json.encode(value, enc_hook=str).decode()) for name, value in values)
    while some := list(islice(texts, _CLEANED_AT_ONCE)):
        for name, text in frame_without_home(pl.DataFrame(some, ["id", "text"], orient="row")).iter_rows():
            packed = base64.b64encode(zlib.compress(text.encode()))
            yield b'<script type="text/plain" id="pack-%s">%s</script>\n' % (name.encode(), packed)
