"""Replace whatever looks like a credential, before any text is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

REDACTED = "[REDACTED]"

# No pattern consumes a quote or half of an escape, so redacting a JSON document leaves it valid.
# A key may follow an escaped newline or a URL-encoded character, where there is no word boundary.
_START = r"((?-u:\b)|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)"
_KEY_SHAPES = "|".join(
    (
        r"sk-(?:ant|proj|or|svcacct|admin|lf|kimi|cp|api|live|test)-[A-Za-z0-9_-]{8,}",
        r"sk-[A-Za-z0-9_-]*[A-Za-z0-9_]{16,}[A-Za-z0-9_-]*",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{12,}",
        r"(?:gsk|hf|r8|e2b|dtn|npm|fw|sk|tgp_v1)_[A-Za-z0-9]{20,}[A-Za-z0-9_-]*",
        r"(?:xai|pplx|csk|tvly|tvly-dev|ak|as)-[A-Za-z0-9]{20,}",
        r"(?:nvapi|glpat|pypi)-[A-Za-z0-9_-]*[A-Za-z0-9]{12,}[A-Za-z0-9_-]*",
        r"(?:lsv2_(?:pt|sk)|github_pat|wandb_v1|dckr_pat)_[A-Za-z0-9_-]{16,}",
        r"gh[pousr]_[A-Za-z0-9]{20,}",
        r"xox[abeprs]-[A-Za-z0-9-]{10,}",
        r"AIza[A-Za-z0-9_-]{20,}",
        r"ya29\.[A-Za-z0-9_.-]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{30,}",
        r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    )
)
_SECRET_WORD = (
    r"(?i-u:api[_ -]?key|secret|passw(?:or)?d|passphrase|credentials?|token|authorization|cookie|"
    r"(?:access|private|account|auth|master|license|subscription|session|signing|encryption|virtual)[_-]?key)"
)
_NAME_END = r"(?i-u:[_-]?(?:key|id|value|[0-9]+)| provided)?"
_SECRET_NAME = rf"(?:{_SECRET_WORD}{_NAME_END}|_KEY|_PAT|_PASS|_AUTH)"
_QUOTE = r"""\\*["']"""
_SCHEME = r"(?:(?i-u:bearer|basic|token) )?"
_VALUE_CHAR = r"""[^\s"'\\,;&|<>(){}\[\]`$]"""
_BASE64 = r"[A-Za-z0-9+/=]"
_BREAK = r"(?:\s|\\+[nr])"
_ESCAPE = r"(?:\\u[0-9a-fA-F]{4}|\\.)"
_KEY_BODY = rf"(?:{_BASE64}|{_BREAK}|[:,-])*"

# Group 1 is kept, as is a group called `tail`, and the rest of the match is replaced.
_PATTERNS = (
    rf"{_START}(?:{_KEY_SHAPES})",
    rf"()-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----{_KEY_BODY}",
    rf"({_ESCAPE}?)(?:{_BASE64}{{16,}}{_BREAK}+)+{_BASE64}*{_BREAK}*-----END [A-Z ]*PRIVATE",
    r"""(://[^/\s:@"'\\]*:)[^/\s"'\\]+(?<tail>@)""",
    r"([Bb]earer +)[A-Za-z0-9._~+/=-]{16,}",
    r"((?i-u:authorization): ?[Bb]asic )[A-Za-z0-9+/=]{8,}",
    r"([?&](?:key|sig|X-Amz-Signature)=)[A-Za-z0-9%._~+/=-]{16,}",
    # A quoted value under a secret's name: "api_key": "...", password='...'
    rf"""({_SECRET_NAME}(?:{_QUOTE})? ?[:=] ?{_QUOTE}{_SCHEME})[^\s"'\\$<{{,:\]}}][^\s"'\\]{{5,}}""",
    # A bare value in the environment's style: OPENAI_API_KEY=..., --api-key ...
    r"((?:(?:API_?KEY|_KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_PAT|_AUTH)(?:_ID)?=|"
    rf"--(?:[a-z]+-)*(?:api-key|token|password|secret)[ =](?:{_QUOTE})?))[A-Za-z0-9+/_]{_VALUE_CHAR}{{5,}}",
    # Any other bare value must hold a digit, or `token = next_token` in source code would go too.
    rf"({_SECRET_NAME} ?[:=] ?{_SCHEME})"
    rf"(?:[A-Za-z0-9+/_*-]{{7,}}[0-9]|[A-Za-z0-9+/_*-]*[0-9][A-Za-z0-9+/_*-]{{7,}}){_VALUE_CHAR}*",
)
_ANY_PATTERN = "|".join(_PATTERNS)


def redact(text: pl.Expr) -> pl.Expr:
    """`text` with everything that looks like a credential replaced."""
    for pattern in _PATTERNS:
        tail = "${tail}" if "<tail>" in pattern else ""
        text = text.str.replace_all(pattern, "${1}" + REDACTED + tail)
    return text


def redact_series(texts: pl.Series) -> pl.Series:
    """The same as `redact`, but faster on a column in which secrets are rare."""
    import polars as pl

    suspects = texts.str.contains(_ANY_PATTERN).arg_true()
    if suspects.is_empty():
        return texts
    return texts.scatter(suspects, pl.select(redact(pl.lit(texts.gather(suspects)))).to_series())
