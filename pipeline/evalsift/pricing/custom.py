"""The user's own prices and model aliases, from `[prices]` and `[price_aliases]` in `evalsift.toml`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from evalsift.errors import UsageError
from evalsift.wording import suggest

_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_EXAMPLE = 'For example: [prices."my-model-1.5"] input = 0.5, output = 2, in US dollars per million tokens.'


class Rates(NamedTuple):
    """US dollars per million tokens of each kind, and per request."""

    input_rate: float
    cache_read_rate: float
    cache_write_rate: float
    cache_write_1h_rate: float
    output_rate: float
    reasoning_rate: float
    request_rate: float

    @classmethod
    def of(cls, given: Mapping[str, float]) -> Rates:
        """A kind of token with no price of its own costs what the wider kind does."""
        prompt, output = given.get("input", 0.0), given.get("output", 0.0)
        write = given.get("cache_write", prompt)
        caches = given.get("cache_read", prompt), write, given.get("cache_write_1h", write)
        return cls(prompt, *caches, output, given.get("output_reasoning", output), given.get("request", 0.0))


def custom_prices(prices: Mapping[str, Any]) -> dict[str, Rates]:
    """The checked prices, by lower-case model name."""
    return {name.lower(): _rates(name, entry) for name, entry in prices.items()}


def _rates(name: str, entry: Any) -> Rates:
    where = f'In the settings, [prices."{name}"]'
    if not isinstance(entry, dict):
        raise UsageError(f"{where} must be a table of prices, not {entry!r}. {_EXAMPLE}")
    given = {}
    for spelling, value in entry.items():
        if isinstance(value, dict):
            raise UsageError(f'{where}: put a name with a dot in quotes, as [prices."{name}.{spelling}"].')
        key = spelling.removesuffix("_mtok")  # as genai-prices spells it
        if key not in _KEYS:
            raise UsageError(f"{where} has no key `{spelling}`.{suggest(key, _KEYS)} Use {', '.join(_KEYS)}.")
        if type(value) not in (int, float) or not math.isfinite(value) or value < 0:
            raise UsageError(f"{where}: `{spelling}` must be a number, 0 or more, not {value!r}. {_EXAMPLE}")
        given[key] = float(value)
    if missing := [key for key in _KEYS[:2] if key not in given]:
        raise UsageError(f"{where} lacks `{missing[0]}`. {_EXAMPLE}")
    return Rates.of(given)
