"""Replace whatever looks like a credential, before any text is stored."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from evalsift.formats.text import valid_unicode

if TYPE_CHECKING:
    import polars as pl

REDACTED = "[REDACTED]"
REDACTED_NAME_START = "[REDACTED-"
_SHORTEST_SECRET = 6

# No pattern consumes a quote or half of an escape, so redacting a JSON document leaves it valid.
# A key may follow an escaped newline or a URL-encoded character, where there is no word boundary.
_START = r"((?-u:\b)|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]*m)"
_KEY_SHAPES = (
    r"sk-(?:ant|proj|or|svcacct|admin|lf|kimi|cp|api|live|test)-[A-Za-z0-9_-]{8,}",
    r"(?i-u:sk-(?:ant|proj|or)-)[A-Za-z0-9_-]{20,}",
    r"sk-[A-Za-z0-9_-]*(?:[A-Za-z0-9]{16,}|[A-Z0-9][A-Za-z0-9_]{15,})[A-Za-z0-9_-]*",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{12,}",
    r"(?:gsk|hf|r8|e2b|dtn|npm|fw|sk|tgp_v1|whsec)_[A-Za-z0-9]{20,}[A-Za-z0-9_-]*",
    r"(?:xai|pplx|csk|tvly|tvly-dev|ak|as)-[A-Za-z0-9]{20,}",
    r"(?:nvapi|glpat|GOCSPX)-[A-Za-z0-9_-]*[A-Za-z0-9]{12,}[A-Za-z0-9_-]*",
    r"pypi-(?:Ag[A-Za-z0-9_-]{18}|[A-Za-z0-9_-]*[A-Za-z0-9]{20})[A-Za-z0-9_-]*",
    r"(?:lsv2_(?:pt|sk)|github_pat|wandb_v1|dckr_pat)_[A-Za-z0-9_-]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"xox[abeprs]-[A-Za-z0-9-]{10,}",
    r"AIza[A-Za-z0-9_-]{20,}",
    r"ya29\.[A-Za-z0-9_.-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/=]{30,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
)
_PASSWORD = r"(?i-u:passw(?:or)?d|passphrase)"
_SECRET_WORD = (
    rf"(?:{_PASSWORD}|(?i-u:api[_ -]?key|secret|credentials?|token|authorization|cookie|"
    r"(?:access|private|account|auth|master|license|subscription|session|signing|encryption|virtual)[_-]?key))"
)
_NAME_END = r"(?i-u:[_-]?(?:key|id|value|[0-9]+)| provided)?"
_SECRET_NAME = rf"(?:{_SECRET_WORD}{_NAME_END}|_KEY|_PAT|_PASS|_AUTH)"
# `sort_key` and `pwd` mostly name no secret, so what follows them has to look like one.
_POSSIBLE_NAME = rf"(?:{_SECRET_WORD}{_NAME_END}|(?i-u:[_-](?:key|pat|pass|auth)|pwd))"
_VARIABLE = r"(?:API_?KEY|_KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_PAT|_AUTH)(?:_ID)?="
_FLAG = r"(?i-u:--(?:[a-z]+[_-])*(?:api[_-]?key|(?:access|secret)[_-]key|token|password|secret))"
_QUOTE = r"""\\*["']"""
_IS = rf"(?:{_QUOTE}\]?)?[ \t]*(?:: ?str ?=|:=|=>|[:=])[ \t]*"
_SCHEME = r"(?:(?i-u:bearer|basic|token) )?"
_VALUE_CHAR = r"""[^\s"'\\,;&|<>(){}\[\]`$\x{FDD0}]"""
_BARE_VALUE = rf"[A-Za-z0-9+/_]{_VALUE_CHAR}{{5,}}"
_QUOTED_START = r"""[^\s"'\\$<{,:\]}\x{FDD0}]"""
_RANDOM = rf"(?:[A-Za-z0-9+/]{{11,}}[0-9]|[A-Za-z0-9+/]*[0-9][A-Za-z0-9+/]{{11,}}){_VALUE_CHAR}*"
_BASE64 = r"[A-Za-z0-9+/=]"
_BREAK = r"(?:\s|\\+[nr])"
_ESCAPE = r"(?:\\u[0-9a-fA-F]{4}|\\.)"
_KEY_BODY = rf"(?:{_BASE64}|{_BREAK}|[:,-])*"
_KEY_END = r"-----END [A-Z ]*PRIVATE"
_END_OF_KEY = rf"({_ESCAPE}?)(?:{_BASE64}{{16,}}{_BREAK}+)+{_BASE64}*{_BREAK}*{_KEY_END}"
_COMMAND_GOES_ON = r"[^\n|;&]*?"

# Group 1 is kept, as is a group called `tail`, and the rest of the match is replaced.
_BY_SHAPE = (
    f"{_START}(?:{'|'.join(_KEY_SHAPES)})",
    r"(_)(?:sk-(?:ant|proj|or)-[A-Za-z0-9_-]{16,}|(?:sk-|gh[pousr]_)[A-Za-z0-9]{20,})",
    rf"()-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----{_KEY_BODY}",
    _END_OF_KEY,
    r"""(://[^/\s:@"'\\]*:)[^/\s"'\\]+(?<tail>@)""",
    r"((?i-u:https?)://)[A-Za-z0-9_-]{16,}(?<tail>(?::[^/\s@\x22'\\]*)?@)",
    r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[A-Za-z0-9/_-]{16,}",
    r"((?i-u:bearer) +)[A-Za-z0-9._~+/=-]{16,}",
    r"((?i-u:authorization: ?basic) )[A-Za-z0-9+/=]{8,}",
    rf"([?&](?i-u:key|sig|(?:x-amz-|x-goog-)?signature|[a-z_-]*{_SECRET_WORD})=)[A-Za-z0-9%._~+/=-]{{16,}}",
    # A password on a command line: curl -u name:..., mysql -p..., sshpass -p ...
    rf"((?-u:\b)curl {_COMMAND_GOES_ON}(?:-u ?|--(?:proxy-)?user[ =])(?:{_QUOTE})?[A-Za-z0-9_.@-]*:)"
    rf"{_VALUE_CHAR}{{4,}}",
    rf"((?:(?-u:\b)mysql[a-z]* (?:{_COMMAND_GOES_ON} )?-p|(?:sshpass|docker login{_COMMAND_GOES_ON}) -p ?)"
    rf"(?:{_QUOTE})?){_VALUE_CHAR}{{4,}}",
)
_BY_NAME = (
    # A quoted value under a secret's name: "api_key": "...", env["TOKEN"] = '...'. A password may hold spaces.
    rf"""({_PASSWORD}{_IS}{_QUOTE}){_QUOTED_START}(?: ?[^\s"'\\,:]){{5,}}(?<tail>{_QUOTE})""",
    rf"""({_SECRET_NAME}{_IS}{_QUOTE}{_SCHEME}){_QUOTED_START}[^\s"'\\]{{5,}}""",
    rf"(<[A-Za-z_-]*{_SECRET_NAME}>){_VALUE_CHAR}{{6,}}(?<tail></)",
    # A bare value in the environment's style: OPENAI_API_KEY=..., export token=..., --api-key ...
    rf"((?:{_VARIABLE}|(?i-u:export [a-z0-9_]*{_VARIABLE})|{_FLAG}[ =](?:{_QUOTE})?)){_BARE_VALUE}",
    # Any other bare value must hold a digit, or `token = next_token` in source code would go too.
    rf"({_SECRET_NAME}{_IS}`?{_SCHEME})"
    rf"(?:[A-Za-z0-9+/_*@!#-]{{7,}}[0-9]|[A-Za-z0-9+/_*@!#-]*[0-9][A-Za-z0-9+/_*@!#-]{{7,}}){_VALUE_CHAR}*",
    rf"((?:(?i-u:[_-](?:key|pat|pass|auth)|pwd){_IS}(?:{_QUOTE})?))[A-Za-z0-9]{_RANDOM}",
    # A name and a value side by side: `password ...` in .netrc, ["--token", "..."], {"name": "TOKEN", "value": "..."}
    rf"({_SECRET_NAME}(?: (?:is )?(?:{_QUOTE})?|{_QUOTE}, ?(?:{_QUOTE}value{_QUOTE}: ?)?{_QUOTE}))[A-Za-z0-9]{_RANDOM}",
)
# One search for them all would take five times as long as these two.
_ANY_SHAPE, _ANY_NAME = ("|".join(patterns).replace("(?<tail>", "(?:") for patterns in (_BY_SHAPE, _BY_NAME))
_ANY_SHAPE = _ANY_SHAPE.replace(_END_OF_KEY, _KEY_END)  # any word could start a key's lines, which triples the time

# Whatever a pattern above matches holds one of these. Each starts with one of a few words, which the regex engine can
# skip to, so that all these searches take less time than one of the two above. With more words each, they would not.
_NAME_WORDS = (
    "key|token|secret",
    "pass(?:w(?:or)?d|phrase)?|pwd|cookie",
    "credentials?|auth(?:orization)?|[_-]pat",
    "bearer|sig(?:nature)?",
)
_AFTER_A_NAME = (
    rf"""{_NAME_END}(?:{_IS}(?:{_QUOTE}|`?{_SCHEME}[^\s"'\\]{{6}})|>{_VALUE_CHAR}{{6}}|{_QUOTE},"""
    rf"| +(?:is )?(?:{_QUOTE})?[A-Za-z0-9._~+/=-]{{12}})"
)
_HINTS = (
    "|".join(_KEY_SHAPES[:6]),
    "|".join(_KEY_SHAPES[6:]),
    r"""-----(?:BEGIN|END) [A-Z ]*PRIVATE|://[^/\s"'\\]*@|hooks\.slack\.com/|discord\.com/api/"""
    rf"|curl {_COMMAND_GOES_ON}-u|mysql|sshpass|docker login|{_FLAG} ",
    *(f"(?i-u:{words}){_AFTER_A_NAME}" for words in _NAME_WORDS),
)

# What follows `token:` in an error is often the error itself, which the rules need: 'insufficient_quota'. The patterns
# cannot look ahead, so such text gets a mark, between groups 1 and 2, that none of them passes, and then loses it.
_MARK = "\ufdd0"
_WORDS = r"[A-Za-z_.:$-]*"
_FAILURE = (
    r"(?i-u:error|exception|exceed|exhaust|invalid|incorrect|expired|insufficient|limit|quota|denied|refus|reject|"
    r"unauth|forbid|missing|required|time(?:d[_-]?)?out|unavailable|overload|not[_-]?(?:found|set|valid|allowed|avail)|fail|"
    r"revoked|throttl|too[_-]?(?:many|long|large)|unsupported|disabled|suspend|deactivat|billing|violation|blocked|"
    r"filter|context|killed|cancel|abort|unreach|econn|enosp|enomem|enotf|eai_)"
)
_VALUE_END = r"""(?:[\s"'\\,;)\]}]|$)"""
_SPARED = (
    # A key is one word of ASCII, so a quoted sentence is none. Nor is a sentence about a failure a password.
    rf"((?i-u:key|token|credentials?){_IS}{_QUOTE})"
    r"""([A-Za-z_.:-]+ (?:["'\\]|(?:[A-Z]?[a-z_]+|[A-Z]{1,6}|[0-9]{1,3})(?-u:\b))|[^\x00-\x7F\x{FDD0}])""",
    rf"({_SECRET_NAME}{_IS}{_QUOTE})([A-Za-z]+:? [A-Za-z _.:-]*{_FAILURE})",
    rf"((?:{_POSSIBLE_NAME}(?:{_IS}| )|(?i-u:bearer) )(?:{_QUOTE})?)"
    rf"((?:[0-9]{{3}})?{_WORDS}{_FAILURE}{_WORDS}(?:[0-9]{{3}})?{_VALUE_END})",
    r"((?-u:\b)sk)(-learn(?:[_-]|(?-u:\b)))",
)


def redact(text: pl.Expr) -> pl.Expr:
    """`text` with everything that looks like a credential replaced."""
    for pattern in _SPARED:
        text = text.str.replace_all(pattern, "${1}" + _MARK + "${2}")
    for pattern in _BY_SHAPE + _BY_NAME:
        tail = "${tail}" if "<tail>" in pattern else ""
        text = text.str.replace_all(pattern, "${1}" + REDACTED + tail)
    return text.str.replace_all(_MARK, "", literal=True)


def redact_series(texts: pl.Series) -> pl.Series:
    """The same as `redact`, but faster on a column in which secrets are rare."""
    import polars as pl

    def holding(patterns: Iterable[str], among: pl.Series) -> pl.Series:
        found = pl.any_horizontal(pl.first().str.contains(pattern) for pattern in patterns)
        return among.to_frame().select(found).to_series()

    suspects = holding(_HINTS, texts).arg_true()
    if suspects.len():
        suspects = suspects.filter(holding((_ANY_SHAPE, _ANY_NAME), texts.gather(suspects)))
    if suspects.is_empty():
        return texts
    return texts.clone().scatter(suspects, pl.select(redact(pl.lit(texts.gather(suspects)))).to_series())


def redact_names(names: pl.Series) -> pl.Series:
    """The same for ids, names and paths, but a digest stands for what is removed, so that no two become one.

    Each part between slashes gets its own digest, so that a path still starts with that of its folder.
    """
    import polars as pl

    distinct = names.unique()
    if (redacted := redact_series(distinct)) is distinct:
        return names
    changed = dict(pl.DataFrame({"name": distinct, "plain": redacted}).filter(redacted != distinct).iter_rows())
    parts = sorted({part for name in changed for part in name.split("/")})
    plain_parts = dict(zip(parts, redact_series(pl.Series(parts, dtype=pl.String)), strict=True))
    for name, plain in changed.items():
        pairs = [(part, plain_parts[part]) for part in name.split("/")]
        is_by_part = "/".join(plain_part for _, plain_part in pairs) == plain
        changed[name] = "/".join(_with_digest(*pair) for pair in (pairs if is_by_part else [(name, plain)]))
    return names.replace(changed) if changed else names


def stored_names(names: list[str], stored: Collection[str] = ()) -> list[str]:
    """Paths or names as the store spells them. If they are all among the `stored`, polars need not be started."""
    if all(name in stored for name in names):
        return names
    import polars as pl

    return redact_names(pl.Series([valid_unicode(name) for name in names], dtype=pl.String)).to_list()


def redact_frame(frame: pl.DataFrame) -> pl.DataFrame:
    """A user's table, in which a column's heading may be all that marks its values as secrets."""
    import polars as pl

    texts = frame.select(pl.col(pl.String))
    is_secret = pl.Series(texts.columns, dtype=pl.String).str.contains(f"{_SECRET_NAME}$")
    return frame.with_columns(
        column.replace({value: _with_digest(value, REDACTED) for value in column.drop_nulls().unique()})
        if hides and (column.str.len_chars() >= _SHORTEST_SECRET).any()
        else redact_names(column)
        for column, hides in zip(texts, is_secret, strict=True)
    )


def _with_digest(name: str, plain: str) -> str:
    if name == plain:
        return name
    return plain.replace(REDACTED, f"{REDACTED_NAME_START}{hashlib.blake2b(name.encode(), digest_size=6).hexdigest()}]")
