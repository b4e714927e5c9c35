"""From a cut-out to a prediction: features, both recognisers, novelty, the embedding and model files."""
