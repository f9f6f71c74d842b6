"""One file a node. Each is a plain function of the state and the run."""
