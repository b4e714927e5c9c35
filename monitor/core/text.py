"""Users' and remote sensors' text, made safe to show."""


def printable(text: str) -> str:
    """What a remote sensor sends must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
