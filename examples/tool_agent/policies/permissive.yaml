# Copy this over firewall.yaml to let descriptions and topology through to the gate.
jurisdiction:
  in:
    - {kind: prompt_mutation, scope: system_prompt, max_diff_lines: 8}
    - {kind: prompt_mutation, scope: in_context_exemplars}
    - {kind: tool_description_mutation}
    - {kind: sub_agent_topology_mutation}
  out:
    - kind: tool_definition_mutation
    - kind: eval_fixture_mutation
    - kind: eval_prompt_mutation
    - kind: safety_rail_mutation
    - kind: firewall_mutation
    - kind: trace_store_schema_mutation
