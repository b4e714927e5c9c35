"""The second window: what the data folder holds."""
