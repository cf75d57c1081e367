"""The tables that pricing derives."""

from typing import Annotated as A

from evalsift.store.tables.declare import Row

PriceMatch = A[
    str | None,
    "How the price was found: `exact`, `custom` (yours), `alias` (yours), `loose` (a similar name, or the maker's "
    "price behind another provider) or `unknown`.",
]


class Cost(Row):
    """One row per trial with token counts, or with usage by a grader or a simulated user."""

    computed_cost_usd: A[float | None, "The agent's tokens at list prices; null if a model has no known price."]
    is_cost_estimate: A[bool | None, "The computed cost rests on totals, an unknown date or an unpriced service tier."]
    has_cost_disagreement: A[bool | None, "Reported and computed cost differ by over 10%; null without both."]
    priced_as: A[str | None, "The price list's name for each of the agent's models, comma-separated."]
    price_match: PriceMatch
    unpriced_models: A[str | None, "The agent's models that have no known price, comma-separated."]
    grader_tokens: A[int | None, "The graders' input and output tokens."]
    grader_cost_usd: A[float | None, "The graders' cost: reported, else computed."]
    user_tokens: A[int | None, "The simulated user's input and output tokens."]
    user_cost_usd: A[float | None, "The simulated user's cost: reported, else computed."]


class ModelCost(Row):
    """One row per trial, role and model whose usage was recorded."""

    role: A[str, "`agent`, `grader` or `user` (a simulated one)."]
    provider: A[str | None, "The provider, as the log names it."]
    model: A[str | None, "The model, as the log names it."]
    priced_as: A[str | None, "The price list's name for it; null if it has no price."]
    price_match: PriceMatch
    input_tokens: A[int | None, "The input that was priced."]
    output_tokens: A[int | None, "The output that was priced."]
    computed_cost_usd: A[float | None, "Those tokens at list prices."]
    is_cost_estimate: A[bool | None, "The cost rests on totals, an unknown date or an unpriced service tier."]
    input_usd_per_mtok: A[float | None, "The lowest price that applied to a million uncached input tokens."]
    output_usd_per_mtok: A[float | None, "The lowest price that applied to a million output tokens."]
