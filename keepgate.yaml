# The example project. agent.yaml holds what may improve, and policies/firewall.yaml how far.
target: router
cases: evals/cases.jsonl
scorer: exact

# SmolLM2-135M on this machine. For a hosted model: {name: gpt-5-mini}, and a base_url if not OpenAI's.
model: {name: local}

router:
  neighbours: evals/neighbours.jsonl
  labels: [out_of_scope]  # No neighbour has this label.

budget: {max_calls: 500}
