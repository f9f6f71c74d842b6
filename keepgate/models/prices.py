"""What a call costs, in US dollars."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from keepgate.models.settings import LOCAL, ModelSettings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


def price_of(
    model_name: str, input_tokens: int, output_tokens: int, settings: ModelSettings | None = None
) -> float | None:
    """None when the price is unknown: an unknown model must never look free.

    `settings.price` holds for the model that the settings name, and for any model that has no listed price.
    """
    if settings is None or settings.price is None:
        return _listed_price(model_name, input_tokens, output_tokens)
    # Providers answer with a dated name, such as gpt-5-mini-2025-08-07 for gpt-5-mini.
    named = re.fullmatch(rf"{re.escape(settings.name)}(-\d[\d-]{{3,}})?", model_name)
    if not named and (listed := _listed_price(model_name, input_tokens, output_tokens)) is not None:
        return listed
    return (input_tokens * settings.price.input + output_tokens * settings.price.output) / 1_000_000


def _listed_price(model_name: str, input_tokens: int, output_tokens: int) -> float | None:
    if model_name == LOCAL or (listing := _listing(model_name)) is None:
        return None
    from genai_prices import Usage

    provider, model = listing
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    return float(model.calc_price(usage, provider).total_price)


@lru_cache(maxsize=256)
def _listing(model_name: str) -> tuple[Provider, ModelInfo] | None:
    from genai_prices import Usage, calc_price

    # Gateways name a model with its maker, as in openai/gpt-4o.
    maker, _, name = model_name.rpartition("/")
    try:
        found = calc_price(Usage(input_tokens=1, output_tokens=1), name, provider_id=maker or None)
    except LookupError:
        return None
    # The table has entries without token prices, which come out as zero.
    return (found.provider, found.model) if found.total_price > 0 else None
