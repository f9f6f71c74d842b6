target: qa_agent:answer
cases: evals/cases.jsonl
scorer: qa_score:f1
model: {name: local, temperature: 0, max_tokens: 16}
