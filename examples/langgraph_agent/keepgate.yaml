target: shop:graph
cases: evals/cases.csv
scorer: exact
model: {name: gpt-4o-mini}  # For the proposers. The graph has its own.
