"""The report page: one file, with its scripts and data inside, that needs no network."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2

from evalsift.analyze.session import Session
from evalsift.policies import POLICIES
from evalsift.present import findings, provenance
from evalsift.present.contents import describe_contents
from evalsift.present.html import evidence, vega
from evalsift.present.html.sections import Blocks
from evalsift.present.scope import Scope
from evalsift.store import atomic

MAX_BYTES = 9_500_000
_FOLDER = Path(__file__).parent
_MAX_FINDINGS = 200


def export(
    session: Session,
    out: Path,
    *,
    by: str | Sequence[str] | None = None,
    policy: str | None = None,
    weight: str | None = None,
    where: str | None = None,
) -> Path:
    """Write `index.html` in the folder `out`."""
    content = page(Scope.of(session, by, policy, weight, where))
    with atomic.exporting(out) as folder:
        (folder / "index.html").write_bytes(content)
    return out / "index.html"


def page(scope: Scope) -> bytes:
    """The page. Should it be too large to mail, it is made again with fewer rows."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with ThreadPoolExecutor(1) as pool:
        vega_script = pool.submit(vega.script)
        for shrink in (1, 4, 16, 64):
            blocks = Blocks(scope, shrink)
            scores, found = blocks.scores(), findings.findings(scope)
            parts = {
                "scope": scope,
                "contents": describe_contents(scope.session, None),
                "findings": found[:_MAX_FINDINGS],
                "n_findings": len(found),
                "policies": POLICIES,
                "scores": scores,
                "sections": blocks.sections(),
                "about": provenance.summary(scope),
                "data": _as_script({"charts": blocks.specifications, **evidence.drill_down(blocks)}),
                "style": (_FOLDER / "page.css").read_text(encoding="utf-8"),
                "script": (_FOLDER / "page.js").read_text(encoding="utf-8"),
                "vega": vega_script.result(),
            }
            content = environment.get_template("page.html").render(parts).encode(errors="replace")
            if len(content) <= MAX_BYTES:
                break
    return content


def _as_script(value: Any) -> str:
    """JSON that cannot end its `script` element."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str).replace("<", "\\u003c")
