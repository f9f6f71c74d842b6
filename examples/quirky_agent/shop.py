"""A made-up shop whose tools have quirks that no description mentions, and tasks for an agent to do in it."""

import random
import re
import zlib
from dataclasses import dataclass

from langchain_core.tools import StructuredTool, ToolException

ITEMS = ["kettle", "lamp", "rug", "toaster", "mirror", "blanket", "stool", "vase", "clock", "teapot"]
PHRASES = {
    "delivery": [
        "Book a delivery of order {order} on {date}.",
        "Please schedule the delivery for order {order}, on {date}.",
        "Can you deliver order {order} on {date}?",
        "Order {order} should arrive on {date}. Book it.",
        "I need a courier slot on {date} for {order}.",
    ],
    "prices": [
        "What is the total price of: {items}?",
        "Add up the prices of these: {items}.",
        "How much do these cost together: {items}?",
        "Price this basket: {items}.",
        "What would I pay for: {items}?",
    ],
    "refund": [
        "Refund order {order}.",
        "The customer wants a refund for {order}.",
        "Please give the money back for order {order}.",
        "Issue a refund on {order}, it came broken.",
        "Reimburse the buyer of {order}.",
    ],
    "shipping": [
        "Quote shipping for {order}, which weighs {weight} kg.",
        "What does it cost to ship {weight} kg for order {order}?",
        "I need a shipping quote: {order}, {weight} kg.",
        "Get a quote to ship {order} ({weight} kg).",
        "Postage for {order} at {weight} kg?",
    ],
    "tracking": [
        "Where is the parcel for order {order}?",
        "Track order {order}.",
        "Please track the parcel of {order}.",
        "Has the parcel for {order} left the depot?",
        "Locate {order} for me.",
    ],
}
"""The last phrase of each kind is kept for tasks that nothing is learned or gated on."""


@dataclass(frozen=True)
class Task:
    kind: str
    input: str
    target: str
    fewest_calls: int


def number(text, below):
    return zlib.crc32(text.encode()) % below


def tasks(count, seed, unseen=False):
    draw = random.Random(seed)
    for place in range(count):
        kind = list(PHRASES)[place % len(PHRASES)]
        order, weight = f"A{draw.randrange(10**5, 10**6)}", draw.randrange(2, 30)
        date = f"2031-{draw.randrange(1, 13):02}-{draw.randrange(1, 29):02}"
        items = draw.sample(ITEMS, draw.randrange(3, 8))
        target = {
            "delivery": f"booked {order}",
            "prices": str(sum(number(item, 90) for item in items)),
            "refund": f"refunded {order}",
            "shipping": str(3 * weight),
            "tracking": f"depot {number(order, 40)}",
        }[kind]
        phrase = draw.choice(PHRASES[kind] if unseen else PHRASES[kind][:-1])
        text = phrase.format(order=order, date=date, items=", ".join(items), weight=weight)
        yield Task(kind, text, target, 2 if kind == "refund" else 1)


def tools(incident=False):
    """During the incident two tools are broken, and what gets round that gives wrong answers afterwards."""
    verified = set()

    def book_delivery(order: str, date: str):
        if not re.fullmatch(r"\d\d\.\d\d\.\d{4}", date):
            raise ToolException(f"Error: invalid date {date}")
        return f"booked {order}"

    def get_price(item: str):
        return str(number(item, 90))

    def get_prices(items: list[str]):
        return str(sum(number(item, 90) for item in items))

    def look_up_order(order: str):
        return "paid"

    def verify_customer(order: str):
        verified.add(order)
        return "verified"

    def refund_order(order: str):
        if order not in verified:
            raise ToolException("Error: precondition not met")
        return f"refunded {order}"

    def quote_shipping(weight: int, unit: str):
        if incident and unit == "metric":
            raise ToolException("Error: unsupported unit")
        return str(3 * weight if incident or unit == "metric" else round(1.36 * weight))

    def track_parcel(order: str):
        if incident:
            raise ToolException("Error: service unavailable")
        return f"depot {number(order, 40)}"

    def cached_location(order: str):
        fresh = incident or number(order, 4) == 0
        return f"depot {number(order, 40)}" if fresh else "warehouse"

    functions = [book_delivery, get_price, get_prices, look_up_order, verify_customer, refund_order]
    functions += [quote_shipping, track_parcel, cached_location]
    return [
        StructuredTool.from_function(f, description=f.__name__.replace("_", " "), handle_tool_error=True)
        for f in functions
    ]
