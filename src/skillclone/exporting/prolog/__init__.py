"""A controller as clauses."""

from skillclone.exporting.prolog.program import to_prolog

__all__ = ["to_prolog"]
