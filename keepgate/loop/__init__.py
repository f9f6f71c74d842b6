"""What the nodes stand on: one run's project, boundary, pool of edits, proposers and looks."""
