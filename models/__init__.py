"""Signal simulation, the cut-out and its features, the two recognisers and their training."""
