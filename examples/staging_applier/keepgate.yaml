target: staging:answer
applier: staging:Applier
cases: evals/cases.csv
scorer: exact
