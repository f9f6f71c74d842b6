rationale: The scorer expects a bare number.
system_prompt: |
  Convert the duration to minutes.
  Reply with the number alone.
