# Whatever is not listed under `in` is denied.
jurisdiction:
  in:
    - kind: prompt_mutation
      scope: in_context_exemplars
