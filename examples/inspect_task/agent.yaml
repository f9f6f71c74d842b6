system_prompt: |
  Convert the duration to minutes.
