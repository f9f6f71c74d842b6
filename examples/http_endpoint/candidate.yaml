rationale: Two of the three queues have no exemplar.
exemplars:
  - {input: My invoice is wrong., output: billing}
  - {input: The courier lost my parcel., output: delivery}
  - {input: My password fails at login., output: account}
