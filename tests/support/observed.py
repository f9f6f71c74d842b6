"""Runs as `keepgate observe` takes them."""

import json


def run(*calls, input="Book a flight to Paris", output="Done.", **more):
    """Each call is (tool, arguments, result), made in a turn of its own."""
    messages = [{"role": "user", "content": input}]
    for n, (tool, arguments, result) in enumerate(calls):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{n}", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": result})
    messages.append({"role": "assistant", "content": output})
    return {"input": input, "output": output, "messages": messages, **more}


def mended_date(good="2031-04-23", **more):
    bad = ("book_flight", {"to": "Paris", "date": "23/04/2031"}, "Error: bad date 23/04/2031")
    return run(bad, ("book_flight", {"to": "Paris", "date": good}, "booked"), **{"score": 1, **more})
