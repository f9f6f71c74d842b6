# The agent: the built-in `router` or `chat`, or module:name of your own f(config, input).
target: $target

# Each case has an input and a target; id, domain, must_pass, relevant and context are optional.
cases: $cases

# `exact`, another inspect_ai scorer, or module:name.
scorer: exact

# `local` is a small model that keepgate serves itself. For any OpenAI-compatible endpoint,
# give its model's name and a base_url, and set OPENAI_API_KEY.
model: $model
$router
# A hard cap on one run. Proposers, judges and retries count too.
budget:
  max_calls: 600
