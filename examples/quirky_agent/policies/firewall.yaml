jurisdiction:
  in:
    - {kind: prompt_mutation, scope: tips}
