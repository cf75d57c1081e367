"""Find each model's price once, and lay the prices out as a table that usage can be joined to."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import polars as pl
from genai_prices.data_snapshot import find_provider_by_id, get_snapshot
from genai_prices.types import ClauseEquals, ClauseOr, ModelInfo, ModelPrice, TieredPrices, TimeOfDateConstraint

from evalsift.errors import UsageError
from evalsift.formats.model_names import split_model
from evalsift.pricing.custom import Rates

_SELF_HOSTED = {
    *("hf", "hosted_vllm", "llama_cpp", "llama_cpp_python", "llamafile", "lm_studio", "lmstudio", "local", "mockllm"),
    *("none", "ollama", "ollama_chat", "sglang", "transformer_lens", "vllm"),
}
# Other programs' names for providers, without punctuation, that genai-prices does not know or takes for another.
_SELLERS = {
    **{"fireworksai": "fireworks", "togetherai": "together", "azureai": "azure", "azureopenai": "azure"},
    **{"grok": "x-ai", "codestral": "mistral", "zai": "zai", "zhipu": "zhipuai", "novitaai": "novita"},
    **{"githubcopilot": "github-copilot", "cloudflareworkersai": "cloudflare"},
}
_REGION_OR_RELEASE = re.compile(r"^(?:us|eu|apac|global|regional)\.|[-@](?:20\d\d-?\d\d-?\d\d|latest)$")
_DAY_S = 86_400
_NO_LIMIT = 2**62
_SCHEMA = pl.Schema(
    {
        "provider": pl.String(),
        "model": pl.String(),
        "day": pl.Date(),
        "priced_as": pl.String(),
        "price_match": pl.String(),
        **dict.fromkeys(("from_s", "until_s", "above_tokens", "up_to_tokens"), pl.Int64()),
        **dict.fromkeys(Rates._fields, pl.Float64()),
    }
)


@dataclass(frozen=True)
class Match:
    """A model's place in the price list, or the user's price for it."""

    kind: str
    name: str | None = None
    price: ModelInfo | Rates | None = None


class PriceList:
    """genai-prices' bundled prices, with the user's laid over them. `used` holds the settings' names that applied."""

    def __init__(self, custom: Mapping[str, Rates], aliases: Mapping[str, str], renamed: Mapping[str, str]) -> None:
        self.used: set[str] = set()
        self._custom = custom
        self._aliases = {name.lower(): target for name, target in aliases.items()}
        self._renamed = renamed

    def table(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """For each `provider`, `model` and `day`, one row per span of the day and of prompt size with one price."""
        rows = []
        for provider, model, days in wanted.group_by("provider", "model", maintain_order=True).agg("day").rows():
            match = self._match(provider, model)
            for day in days:
                rows += [(provider, model, day, match.name, match.kind, *span) for span in _spans(match.price, day)]
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def _match(self, provider: str | None, model: str | None) -> Match:
        if model is None:
            return Match("unknown")
        for name in map(str.lower, (f"{provider}/{model}", model, self._renamed.get(model, model))):
            if name in self._custom:
                self.used.add(name)
                return Match("custom", name, self._custom[name])
            if name in self._aliases:
                self.used.add(name)
                return self._aliased(name, self._aliases[name])
        return _listed(provider, model)

    def _aliased(self, name: str, target: str) -> Match:
        if target.lower() in self._custom:
            self.used.add(target.lower())
            return Match("alias", target.lower(), self._custom[target.lower()])
        provider, model = split_model(target)
        match = _listed(provider, model or target)
        if match.price is None:
            raise UsageError(
                f"In the settings, [price_aliases] maps {name!r} to {target!r}, which has no known price. "
                "Name a model that genai-prices lists, as provider/model, or give the price under [prices]."
            )
        return Match("loose" if match.kind == "loose" else "alias", match.name, match.price)


def _listed(provider: str | None, model: str) -> Match:
    """The provider's own price if it has one; else the maker's, which a gateway is likely to pass on."""
    if provider and provider.lower().replace("-", "_") in _SELF_HOSTED:
        return Match("unknown")
    snapshot = get_snapshot()
    inner_provider, inner_model = split_model(model)
    provider = _seller(provider)
    attempts = [(provider, model), (_seller(inner_provider), inner_model or model), (None, model.rpartition("/")[2])]
    if provider == "fireworks" and "/" not in model:  # LiteLLM adds this prefix itself
        attempts[0] = (provider, f"accounts/fireworks/models/{model}")
    for index, (seller, name) in enumerate(attempts):
        try:
            found, info = snapshot.find_provider_model(name, None, seller, None)
        except LookupError:
            continue
        if not _prices_tokens(info) and not name.endswith(":free"):
            continue
        is_own = index == 0 or provider is None or find_provider_by_id(snapshot.providers, provider) is found
        return Match("exact" if is_own and _is_named(info, name) else "loose", f"{found.id}/{info.id}", info)
    return Match("unknown")


def _seller(provider: str | None) -> str | None:
    return provider and _SELLERS.get(re.sub(r"[-_. ]", "", provider.lower()), provider)


def _prices_tokens(info: ModelInfo) -> bool:
    prices = [each.prices for each in info.prices] if isinstance(info.prices, list) else [info.prices]
    return any(price.input_mtok is not None or price.output_mtok is not None for price in prices)


def _is_named(info: ModelInfo, name: str) -> bool:
    """Whether the list gives this very name, but for punctuation, region and release date, rather than a pattern."""
    return _plain(name) in {_plain(known) for known in (info.id, *_spellings(info.match))}


def _plain(name: str) -> str:
    return re.sub(r"[._]", "-", _REGION_OR_RELEASE.sub("", name.lower()))


def _spellings(clause: Any) -> Iterator[str]:
    if isinstance(clause, ClauseOr):
        yield from itertools.chain.from_iterable(map(_spellings, clause.or_))
    elif isinstance(clause, ClauseEquals):
        yield clause.equals
    elif text := getattr(clause, "starts_with", None) or getattr(clause, "contains", None):
        yield text


def _spans(price: ModelInfo | Rates | None, day: date) -> Iterator[tuple[float | None, ...]]:
    if not isinstance(price, ModelInfo):
        yield (0, _DAY_S, -1, _NO_LIMIT, *(price or [None] * len(Rates._fields)))
        return
    midnight = datetime(day.year, day.month, day.day, tzinfo=UTC)
    for from_s, until_s in itertools.pairwise(sorted({0, _DAY_S, *_changes_in_day(price)})):
        prices = price.get_prices(midnight + timedelta(seconds=from_s))
        tiered = (each for each in vars(prices).values() if isinstance(each, TieredPrices))
        starts = {tier.start for each in tiered for tier in each.tiers}
        for above, up_to in itertools.pairwise(sorted({-1, _NO_LIMIT, *starts})):
            yield (from_s, until_s, above, up_to, *_rates(prices, above + 1))


def _changes_in_day(info: ModelInfo) -> Iterator[int]:
    """The seconds after midnight, UTC, at which an off-peak price starts or ends."""
    for each in info.prices if isinstance(info.prices, list) else ():
        if isinstance(each.constraint, TimeOfDateConstraint):
            for time in (each.constraint.start_time, each.constraint.end_time):
                yield int(datetime.combine(date(2000, 1, 1), time, time.tzinfo or UTC).timestamp()) % _DAY_S


def _rates(prices: ModelPrice, prompt_tokens: int) -> Rates:
    given = {}
    for key, price in vars(prices).items():
        if isinstance(price, TieredPrices):
            price = next((tier.price for tier in reversed(price.tiers) if prompt_tokens > tier.start), price.base)
        if price is not None:
            given[key.removesuffix("_mtok")] = float(price)
    return Rates.of(given | {"request": given.get("requests_kcount", 0.0) / 1000})
