"""Making the two recognisers from a seed."""
