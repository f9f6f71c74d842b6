"""Chat models and their prices. Heavy libraries are imported on first use."""

from keepgate.models.client import chat_model
from keepgate.models.prices import price_of

__all__ = ["chat_model", "price_of"]
