"""Uvicorn, made to close idle connections and to let calls end before it stops."""

import asyncio
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from unspoof.service.websocket import MAX_MESSAGE_BYTES
from unspoof.speaker import enrolment


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self._calls = app.state.calls
        config = uvicorn.Config(
            app,
            http=_with_idle_timeout(self._calls.limits.patience),
            log_level="warning",
            ws_max_size=MAX_MESSAGE_BYTES,
            # Compression would let a small message swell in memory, and gains little on audio.
            ws_per_message_deflate=False,
            ws_ping_timeout=120,  # A pong waits behind all the audio that was sent before it.
        )
        super().__init__(config)
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # The client is told.

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        enrolment.log.disabled = True  # The answer and its JSON log line already have the advice.
        try:
            super().run(sockets)
        finally:
            enrolment.log.disabled = False

    def stop(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Uvicorn itself waits for requests, but hangs up on every stream at once."""
        capacity = self._calls.capacity
        capacity.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._calls.limits.grace):
                while capacity.taken and not self.force_exit:
                    await asyncio.sleep(0.1)
        await super().shutdown(sockets)


@contextmanager
def on_termination(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on SIGTERM, so that the exit status is 0. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: stop())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _with_idle_timeout(seconds: float) -> type[H11Protocol]:
    """Uvicorn times a connection only between an answer and the next byte."""

    class Protocol(H11Protocol):
        _timer: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(seconds, self._close_if_idle)

        def on_response_complete(self) -> None:
            self._timer.cancel()
            self._timer = self.loop.call_later(seconds, self._close_if_idle)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _close_if_idle(self) -> None:
            if self.transport.get_protocol() is not self:  # It has become a WebSocket.
                return
            if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
                self.transport.abort()
            else:
                self._timer = self.loop.call_later(seconds, self._close_if_idle)

    return Protocol
