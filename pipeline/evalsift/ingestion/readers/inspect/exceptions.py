"""Take Inspect's error records apart. They have no type, and may quote a whole request to the model."""

import re

from evalsift.ingestion.readers.inspect.records import Error

_REPR = re.compile(r"\s*([A-Z_]\w*)\(")
_RAISED = re.compile(r"^  .*\n(?:[A-Za-z_][\w<>]*\.)*([A-Z_]\w*)(?:: ?(.*))?$", re.MULTILINE)
# Inspect indents the request, so only its last brace starts a line. An exception group's traceback adds a
# margin to each line, and a repr escapes each line break.
_REQUESTS = (
    re.compile(r"Request:\n( *\| |)(?:\{\n|\.\.\.).*?(?:\n\1\}|\Z)", re.DOTALL),
    re.compile(r"Request:\\n(?:\{\\n|\.\.\.).*?(?:(?<!\\)\\n\}|\Z)", re.DOTALL),
)
_MARGIN = re.compile(r"^ +\| ", re.MULTILINE)


def failure_of(error: Error | str | None) -> Error | None:
    """The error with its type, and without the request."""
    if not error:
        return None
    error = Error(message=error) if isinstance(error, str) else error
    message, traceback = without_request(error.message), without_request(error.traceback)
    return Error(_type_of(message or "", traceback or ""), message, traceback)


def without_request(text: str | None) -> str | None:
    """`text` less the request that it quotes, in which a rule would match the prompt's words."""
    if text and "Request:" in text:
        for pattern in _REQUESTS:
            text = pattern.sub("Request: [left out]", text)
    return text or None


def _type_of(message: str, traceback: str) -> str | None:
    """The message is the exception's repr, unless the exception has a `message` of its own."""
    if match := _REPR.match(message):
        return match[1]
    raised: list[tuple[str, str]] = _RAISED.findall(_MARGIN.sub("", traceback))
    # A message may quote another program's traceback, so the line that begins as the message does is preferred.
    same = [name for name, text in raised if text and text == message.partition("\n")[0]]
    return same[-1] if same else raised[-1][0] if raised else None
