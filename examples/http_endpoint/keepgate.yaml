target: http://127.0.0.1:8731/route
cases: evals/cases.csv
scorer: exact
