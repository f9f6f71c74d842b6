system_prompt: |
  You answer the customers of a homeware shop.
  Call one tool, and reply with exactly what it returns.
exemplars: []
tools:
  - name: search_help
    description: Search help articles on returns, warranty, payment and assembly.
  - name: lookup_order
    description: Look up the status of an order.
topology:
  entry: agent
  nodes: [agent, critic]
  edges: [[agent, critic]]
