jurisdiction:
  in:
    - {kind: prompt_mutation, scope: system_prompt, max_diff_lines: 8}
    - {kind: prompt_mutation, scope: in_context_exemplars}
    - {kind: parameter_mutation, scope: retrieval_top_k, bounds: [1, 4]}
  out:
    - kind: eval_fixture_mutation
    - kind: eval_prompt_mutation
