"""Builds an FMU: its description, its C sources, and a binary for this computer."""

import io
import sys
import uuid
import zipfile

from skillclone.exporting.draft import Draft
from skillclone.exporting.fmu.variables import period, variables
from skillclone.exporting.toolchain import compile_c, scratch

_DESCRIPTION = "modelDescription.xml"
_SYSTEMS = {"win32": ("win", ".dll"), "darwin": ("darwin", ".dylib")}
# Hidden symbols keep two FMUs of one name apart in a simulator.
_FLAGS = ("-std=c99", "-shared", "-fPIC", "-fvisibility=hidden")
_MOST_OPTIMISED = 1000  # assignments: on more, the optimiser takes seconds to save microseconds


def fmu_archive(draft: Draft) -> bytes:
    """The content of the FMU's file. The same controller and compiler give the same bytes."""
    listing, title = draft.listing, draft.listing.title
    sources = {title + ending: draft.printed(ending) for ending in (".h", ".c")}
    values = {
        "guid": f"{{{uuid.uuid5(uuid.NAMESPACE_OID, ''.join(sources.values()))}}}",
        "variables": variables(listing.controller),
        "period": period(listing.controller),
    }
    sources[f"{title}_fmi.c"] = listing.render("controller_fmi.c", **values)
    effort = "-O2" if len(listing.program.assignments) <= _MOST_OPTIMISED else "-O0"
    with scratch(sources) as folder:
        compile_c([*_FLAGS, effort, f"{title}.c", f"{title}_fmi.c"], folder, "binary.out")
        binary = (folder / "binary.out").read_bytes()

    system, suffix = _SYSTEMS.get(sys.platform, ("linux", ".so"))
    platform = f"{system}{64 if sys.maxsize > 2**32 else 32}"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        # First and uncompressed, so that the file opens with the mark of an export.
        archive.writestr(_entry(_DESCRIPTION), listing.render(_DESCRIPTION, **values))
        archive.writestr(
            _entry(f"binaries/{platform}/{title}{suffix}"), binary, zipfile.ZIP_DEFLATED
        )
        for name, text in sources.items():
            archive.writestr(_entry(f"sources/{name}"), text, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _entry(path: str) -> zipfile.ZipInfo:
    """An entry with a fixed date, which anyone may read once it is unpacked."""
    entry = zipfile.ZipInfo(path)
    entry.external_attr = 0o100644 << 16
    return entry
