target: shop_agent:answer
cases: evals/cases.csv
scorer: exact
concurrency: 1   # The scripted model waits for nothing, so calls at once would only queue.
