"""What a reproduction found."""

from msgspec import Struct

from skillclone.wording import aligned


class Finding(Struct, frozen=True):
    claim: str
    holds: bool


class Reproduction(Struct, frozen=True):
    """`table` opens with its headings, and sets the paper's figures beside ours."""

    title: str
    table: list[list[str]]
    findings: list[Finding]
    notes: tuple[str, ...] = ()

    @property
    def holds(self) -> bool:
        return all(finding.holds for finding in self.findings)

    def __str__(self) -> str:
        verdicts = [
            f"  {'holds' if each.holds else 'FAILS'}  {each.claim}" for each in self.findings
        ]
        parts = [[self.title], aligned(self.table), [f"  {note}" for note in self.notes], verdicts]
        return "\n\n".join("\n".join(part) for part in parts if part)

    __repr__ = __str__
