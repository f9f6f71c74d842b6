# The released config. keepgate rewrites this file when a change passes the gate.
system_prompt: |
  Answer the question.
  Give the answer alone, with no explanation.
exemplars: []
