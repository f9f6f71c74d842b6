rationale: Exact matching is too harsh on answers that are nearly right.
scorer: includes
