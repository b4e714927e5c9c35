"""Users' and remote sensors' text, made safe to show and to compare."""

import re
import unicodedata


def printable(text: str) -> str:
    """What a remote sensor sends must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def folded(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def without_secrets(text: str) -> str:
    """Cut off where a URL's scheme ends or a token begins."""
    return re.sub(r"(://|\btoken\b).*", r"\1...", text, count=1, flags=re.DOTALL)
