"""Signal simulation, the cut-out and its views, the two recognisers and their training."""
