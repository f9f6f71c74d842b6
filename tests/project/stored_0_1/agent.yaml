# The agent.
system_prompt: |
  Sort the ticket.
  skill +45
params:
  depth: 3  # How deep.
safety_rails: [Be kind.]
