"""The error that `models` raises for a user's mistake."""


class ModelError(Exception):
    """A missing device, a damaged model file or an impossible request. The text gives the cause and the remedy."""
