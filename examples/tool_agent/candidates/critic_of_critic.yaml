rationale: The critic misses some slips, so have a second one check it.
topology:
  entry: agent
  nodes: [agent, critic, critic_2]
  edges: [[agent, critic], [critic, critic_2]]
