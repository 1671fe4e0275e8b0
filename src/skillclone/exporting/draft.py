"""An export before it is written."""

from dataclasses import dataclass, field

from skillclone.exporting.listing import Listing
from skillclone.exporting.vectors import Vector


@dataclass(frozen=True)
class Draft:
    """`allowed` is how far each action may be from its vector. `files` maps names to contents."""

    listing: Listing
    vectors: list[Vector]
    allowed: list[float]
    files: dict[str, str | bytes] = field(default_factory=dict)

    def printed(self, ending: str) -> str:
        """The text of the file whose name has this ending."""
        template = f"controller{ending}"
        return self.listing.render(template, vectors=self.vectors, allowed=self.allowed)
