"""Measurements of the product: accuracy in `evaluation`, speed in `bench`."""
