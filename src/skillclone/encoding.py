"""Bytes to text."""

from bs4.dammit import UnicodeDammit


def decode(content: bytes) -> tuple[str, bool]:
    """The text, and whether `content` is valid UTF-8.

    A byte-order mark decides the encoding. Without one it is UTF-8, or else Windows-1252.
    """
    if not content:  # of which the library would log a complaint
        return "", True
    result = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    is_utf8 = result.original_encoding == "utf-8" and not result.contains_replacement_characters
    return result.unicode_markup or "", is_utf8
