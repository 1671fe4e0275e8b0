"""A controller as a notebook shows it. Colours are inherited, to suit any theme."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

from skillclone.controllers import text
from skillclone.wording import printable

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

_COLOURS = {"trustworthy": "#1a9862", "doubtful": "#e07800", "unchecked": "#8296b0"}


def as_html(controller: Controller) -> str:
    """The verdict and the rules, with all the rest folded away."""
    verdict, rules = controller.verdict, text.rules(controller)
    reasons = "".join(f"<li>{escape(printable(reason))}</li>" for reason in verdict.reasons)
    rest = text.describe(controller).removeprefix(rules).strip()
    # The classes stop MathJax from reading a name with dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left: 4px solid {_COLOURS[verdict.trust]}; padding-left: 1em">'
        f"<b>Verdict: {verdict.trust}</b><ul>{reasons}</ul><pre>{escape(rules)}</pre>"
        f"<details><summary>How it was found</summary><pre>{escape(rest)}</pre></details></div>"
    )
