"""The one module that imports genai-prices. It reads the bundled data, and never starts the updater."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, cast

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelPrice, TieredPrices

from workbench.cost.prices import Price, Quote, Rates

LONGEST_QUOTE = 7 * 24 * 3600
PRICES_CHANGE_ON = 15 * 60
"""Off-peak hours begin and end on a quarter of an hour."""

FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


def look_up(provider: str, model: str, now: float) -> Quote:
    try:
        _, found = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return Quote(until=now + LONGEST_QUOTE)

    def prices_at(moment: float) -> ModelPrice:
        return found.get_prices(datetime.fromtimestamp(moment, UTC))

    current, start = prices_at(now), int(now - now % PRICES_CHANGE_ON)
    moments = range(start + PRICES_CHANGE_ON, start + LONGEST_QUOTE, PRICES_CHANGE_ON)
    until = next((moment for moment in moments if prices_at(moment) is not current), moments[-1])
    return Quote(found.context_window, _price(current), until)


def _price(listed: ModelPrice) -> Price | None:
    rates = {
        name: rate for name, field in FIELDS.items() if (rate := getattr(listed, field, None)) is not None
    }
    if not {"input", "output"} <= rates.keys():
        return None
    tiered = [rate for rate in rates.values() if isinstance(rate, TieredPrices)]
    starts = sorted({0, *(tier.start for rate in tiered for tier in rate.tiers)})
    return Price(
        [
            (start, cast(Rates, {name: _above(start, rate) for name, rate in rates.items()}))
            for start in starts
        ]
    )


def _above(start: int, rate: Any) -> float:
    if not isinstance(rate, TieredPrices):
        return float(rate)
    return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= start), rate.base))
