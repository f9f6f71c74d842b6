# The released config. keepgate rewrites this file when a change passes the gate.
system_prompt: |
  You route messages to the right category.
  Answer with the category's name and nothing else.
exemplars: []
params:
  retrieval_top_k: 3
  retrieval_similarity_cutoff: 0.8
