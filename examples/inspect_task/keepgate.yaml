target: durations:minutes
cases: durations:minutes
scorer: durations:minutes
model: {name: gpt-4o-mini}
