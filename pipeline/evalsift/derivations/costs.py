"""What trials cost."""

import importlib.util
import os

from evalsift.store.settings import Settings
from evalsift.store.snapshot import Derivation


def _price_list(settings: Settings) -> list[str]:
    """The bundled prices, found without the cost of importing them."""
    spec = importlib.util.find_spec("genai_prices")
    return [os.path.join(os.path.dirname(spec.origin), "data.py")] if spec and spec.origin else []


DERIVATIONS = (
    Derivation(
        ("costs", "model_costs"),
        "evalsift.pricing:build",
        needs=("resolved",),
        settings=("prices", "price_aliases", "aliases"),
        files=_price_list,
    ),
)
