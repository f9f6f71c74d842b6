exemplars:
  - {input: My invoice is wrong., output: billing}
