# `python traffic.py` writes the cases.
target: agent:answer
cases: cases.jsonl
proposers: [tips]
budget: {max_calls: 1500}
# The scripted model computes in this process, where calls at once would only wait for each other.
concurrency: 1
