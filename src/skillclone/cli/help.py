"""Help in sections, so that the few options that matter come first."""

from typing import Any

from typer.core import TyperCommand

# An option names its section as its `rich_help_panel`. Those that name none open the list.
MAIN = "Options"
COLUMNS = "More about the columns"
FILES = "What a file may leave open"
JOB = "The job"
CONTROLLER = "The kind of controller"
KNOWLEDGE = "Background knowledge"
SIMULATOR = "With a simulator"
WORK = "Seeds, cores and machines"
REPLAY = "To read --logs or --series, as for learn (but not --action or --state)"
_ORDER = ("Arguments", MAIN, JOB, COLUMNS, FILES, CONTROLLER, KNOWLEDGE, SIMULATOR, WORK, REPLAY)


class SectionedCommand(TyperCommand):
    """Typer draws sections only through Rich, which is slow to start and reads names as markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _ORDER}
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else MAIN
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
