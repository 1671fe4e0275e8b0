"""The web application: the page, one WebSocket, and the clock that steps the plant."""

import asyncio
import time
import traceback
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from starlette.websockets import WebSocket, WebSocketDisconnect

from skillclone.errors import SkillcloneError
from skillclone.recording import requests, views
from skillclone.recording.guard import guarded
from skillclone.recording.session import Phase, Session

_UNWATCHED_SECONDS = 1.0  # with no page looking for this long, the plant waits


def application(session: Session) -> ASGIApp:
    server = _Server(session)
    routes = [
        WebSocketRoute("/session", server.converse),
        Route("/clone.json", server.download),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    return guarded(Starlette(routes=routes, lifespan=server.lifespan))


class _Server:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._watched_until = 0.0

    @asynccontextmanager
    async def lifespan(self, app: Starlette) -> AsyncIterator[None]:
        clock = asyncio.create_task(self._keep_time())
        yield
        clock.cancel()

    async def converse(self, socket: WebSocket) -> None:
        session, told = self._session, dict[str, object]()
        await socket.accept()
        with suppress(WebSocketDisconnect):
            while (message := await socket.receive())["type"] == "websocket.receive":
                request, news = None, {}
                with self._complaining():
                    request = requests.decode(message.get("text") or "")
                    requests.carry_out(request, session)
                    if isinstance(request, requests.Look):
                        news = self._news(told)
                if isinstance(request, requests.Look):
                    self._watched_until = time.monotonic() + _UNWATCHED_SECONDS
                    await socket.send_text(msgspec.json.encode(news, enc_hook=float).decode())
        session.hands.let_go()

    async def download(self, request: Request) -> Response:
        if self._session.clone is None:
            return PlainTextResponse("There is no clone yet.", 404)
        with TemporaryDirectory() as folder:
            self._session.clone.save(path := Path(folder, "clone.json"))
            return Response(path.read_bytes(), media_type="application/json")

    def _news(self, told: dict[str, object]) -> views.View:
        """The views that have changed since this page was last `told`."""
        session = self._session
        versions: list[tuple[Callable[[Session], object], object]] = [
            (views.setup, None),
            (views.clone, (session.clone,)),
            (views.scene, (session.drive, session.drive.steps)),
            (views.status, views.status(session)),
        ]
        # The folder is left alone while somebody plays, as a slow disk would be felt.
        if session.phase != Phase.PLAYING or "runs" not in told:
            versions.append((views.runs, views.runs(session)))
        news = {}
        for view, version in versions:
            if view.__name__ not in told or told[view.__name__] != version:
                told[view.__name__] = version
                news[view.__name__] = view(session)
        return news

    async def _keep_time(self) -> None:
        due = time.monotonic()
        while True:
            if due < self._watched_until:
                with self._complaining():
                    self._session.tick()
            # After a hold-up the steps come late rather than in a burst, which nobody could play.
            due = max(due + self._session.step_seconds, time.monotonic())
            await asyncio.sleep(due - time.monotonic())

    @contextmanager
    def _complaining(self) -> Iterator[None]:
        """Shows a failure on the page, and keeps the server up."""
        try:
            yield
        except SkillcloneError as error:
            self._session.complaint = str(error)
        except Exception as error:  # whatever the user's own plant raises
            traceback.print_exc()
            self._session.complaint = f"{type(error).__name__}: {error}"
