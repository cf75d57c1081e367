"""A trial laid out for reading, as text for a terminal, as Markdown, or as HTML that folds."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest

from rich.cells import chop_cells, set_cell_size

from evalsift.present.formats import markdown_text
from evalsift.present.terminal import hanging, styled
from evalsift.wording import inert, one_line

LOG_TITLES = {
    "agent_log": "Agent's log",
    "ending": "How it ended",
    "explanation": "Scorer's explanation",
    "harness_log": "Harness's log",
    "instruction": "Simulated user's instruction",
    "patch": "Patch",
    "retry": "Retried error",
    "raw_trajectory": "Trajectory that could not be parsed",
    "score_reason": "Reason for the score",
    "verifier_output": "Verifier's output",
}
_LABEL_WIDTH = 10
_PREVIEW_CHARS = 200
_GUTTER = " │ "
_STYLE = """<style>
.evalsift-trial { display: flex; gap: 1.5em; text-align: left }
.evalsift-trial > div { flex: 1; min-width: 0 }
.evalsift-trial dl { display: grid; grid-template-columns: max-content 1fr; gap: .15em 1em; margin: 0 0 .8em }
.evalsift-trial dl > * { float: none; width: auto; margin: 0; padding: 0; overflow-wrap: anywhere }
.evalsift-trial dt { font-weight: bold }
.evalsift-trial details { border-top: 1px solid #8884; padding: .25em 0 }
.evalsift-trial summary { display: list-item; cursor: pointer; white-space: nowrap; overflow: hidden;
  text-overflow: ellipsis }
.evalsift-trial summary span { opacity: .7; margin-left: .6em }
.evalsift-trial details[open] summary span { display: none }
.evalsift-trial small { opacity: .7; margin-left: 1.2em }
.evalsift-trial details pre { margin: .3em 0 .3em 1.1em; padding: .4em .6em; background: #8881; white-space: pre-wrap;
  overflow-wrap: anywhere; max-height: 30em; overflow-y: auto }
</style>"""


@dataclass(frozen=True)
class Section:
    """Texts under a title. Each has a caption, which may be empty."""

    title: str
    parts: Sequence[tuple[str, str]]
    is_open: bool = False


@dataclass(frozen=True)
class Document:
    """Labelled facts, and then sections."""

    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]


def fact_lines(facts: Sequence[tuple[str, str]], width: int | None, style: str = "bold") -> list[str]:
    return [line for label, text in facts for line in hanging(label.ljust(_LABEL_WIDTH), text, width, style)]


def quoted(text: str) -> list[str]:
    return textwrap.indent(inert(text), "  | ", lambda line: True).splitlines()


def as_text(documents: Sequence[Document], width: int | None) -> str:
    """One document, or several in columns."""
    if len(documents) == 1:
        return "\n".join(_lines(documents[0], width, "bold"))
    each = max(((width or 160) + len(_GUTTER)) // len(documents) - len(_GUTTER), 20)
    columns = [
        [piece for line in _lines(document, each, "") for piece in chop_cells(line.expandtabs(), each) or [""]]
        for document in documents
    ]
    rows = zip_longest(*columns, fillvalue="")
    return "\n".join(_GUTTER.join(set_cell_size(cell, each) for cell in row).rstrip() for row in rows)


def _lines(document: Document, width: int | None, style: str) -> Iterator[str]:
    yield from fact_lines(document.facts, width, style)
    for section in document.sections:
        yield from ("", styled(one_line(section.title), style))
        for caption, text in section.parts:
            yield from [f"  {caption}:"] * bool(caption) + quoted(text)


def as_markdown(documents: Sequence[Document]) -> str:
    blocks = []
    for document in documents:
        (label, name), *facts = document.facts
        blocks.append(f"# {label} {markdown_text(name)}")
        blocks.append("\n".join(f"- **{label}:** {markdown_text(text)}" for label, text in facts))
        for section in document.sections:
            blocks.append(f"## {markdown_text(section.title)}")
            for caption, text in section.parts:
                fence = max(["``", *re.findall("`+", inert(text))], key=len) + "`"
                blocks += [f"{caption.capitalize()}:"] * bool(caption) + [f"{fence}\n{inert(text)}\n{fence}"]
    return "\n\n".join(blocks) + "\n"


def as_html(documents: Sequence[Document]) -> str:
    # The last two classes keep Jupyter from reading dollar signs as mathematics.
    columns = "".join(f"<div>{''.join(_html(document))}</div>" for document in documents)
    return f'{_STYLE}<div class="evalsift-trial tex2jax_ignore mathjax_ignore">{columns}</div>'


def _html(document: Document) -> Iterator[str]:
    facts = (f"<dt>{label}</dt><dd>{escape(one_line(text))}</dd>" for label, text in document.facts)
    yield f"<dl>{''.join(facts)}</dl>"
    for section in document.sections:
        preview = one_line(section.parts[0][1][:_PREVIEW_CHARS]) if section.parts else ""
        yield f"<details{' open' * section.is_open}><summary><b>{escape(one_line(section.title))}</b>"
        yield f"<span>{escape(preview)}</span></summary>"
        for caption, text in section.parts:
            yield f"<small>{caption}</small>" * bool(caption) + f"<pre>{escape(inert(text))}</pre>"
        yield "</details>"
