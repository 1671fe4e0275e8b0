"""`record`: serve the page until the user stops it."""

import os
import socket
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

from skillclone.errors import OptionError
from skillclone.extras import import_extra
from skillclone.files import PathLike
from skillclone.plants.catalogue import open_plant
from skillclone.recording import views
from skillclone.recording.session import Session

_LOOPBACK = "127.0.0.1"
_REQUEST_BYTES = 2**16


def record(
    plant: object, folder: PathLike, *, port: int = 0, open_browser: bool = True
) -> list[Path]:
    """Serve a page on which to play `plant`, until Ctrl+C. Returns the runs in `folder`.

    Args:
        plant: Anything that `open_plant` takes, such as "crane" or "gym:CartPole-v1".
        folder: Where each kept run is written, as a CSV file of its own.
        port: The loopback port. With 0, any free one.
        open_browser: Whether to open the page as well as print its address.
    """
    uvicorn, *_ = (import_extra(name, "record") for name in ("uvicorn", "starlette", "websockets"))
    from skillclone.recording.server import application

    opened = open_plant(plant)
    with _listen(port) as listener, closing(Session(opened, folder)) as session:
        views.scene(session)  # a plant that cannot be drawn says so here, not on a blank page
        config = uvicorn.Config(
            application(session),
            log_level="warning",
            ws_max_size=_REQUEST_BYTES,
            ws_per_message_deflate=False,
        )
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        with suppress(KeyboardInterrupt):
            print(f"Play at {address}\nKept runs go to {folder}. Stop with Ctrl+C.", flush=True)
            if open_browser:  # some browsers do not return until they are closed
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            uvicorn.Server(config).run([listener])
        return [*session.logbook.runs().values()]


def _listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise OptionError(f"The port must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OptionError(f"Cannot listen on port {port}: {reason}. Choose another.") from error
