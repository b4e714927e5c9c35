"""The one error that users are meant to see."""


class InputError(Exception):
    """Bad input or usage. The text gives the cause and the remedy; the command line prints it and exits 2."""
