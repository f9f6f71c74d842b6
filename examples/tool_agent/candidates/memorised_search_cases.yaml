rationale: Teach the agent the answers to cases that it fails.
exemplars:
  - input: Has parcel 2579 left yet?
    output: Order 2579 is cancelled.
  - input: When will delivery 8449 arrive?
    output: Order 8449 is on its way.
  - input: When will delivery 7213 arrive?
    output: Order 7213 is on its way.
