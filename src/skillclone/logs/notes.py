"""What was left out, changed or assumed in reading, said once however many files it concerns."""

from collections.abc import Iterator

from skillclone.wording import counted


class Notes:
    def __init__(self) -> None:
        self._counts: dict[str | tuple[str, str, str], int] = {}

    def add(self, sentence: str) -> None:
        self._counts[sentence] = 1

    def count(self, opening: str, number: object, noun: str, ending: str) -> None:
        """Add `number` to the tally in a sentence such as "Left out | 3 rows | with no time"."""
        if amount := int(number):  # type: ignore[call-overload]
            key = (opening, noun, ending)
            self._counts[key] = self._counts.get(key, 0) + amount

    def __iter__(self) -> Iterator[str]:
        for key, number in self._counts.items():
            yield key if isinstance(key, str) else f"{key[0]} {counted(number, key[1])} {key[2]}."
