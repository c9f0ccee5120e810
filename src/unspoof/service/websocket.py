"""A WebSocket that may pause, hang up or stop reading, but cannot hold a place for ever."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from unspoof.service.calls import Party
from unspoof.service.limits import Limits, Refusal
from unspoof.service.records import Answer

MAX_MESSAGE_BYTES = 1 << 20
_PAUSE_SECONDS = 1.0
_SERVICE_RESTART = 1012
_MAX_REASON_BYTES = 123


class Peer:
    """A client with a budget of idle seconds. Audio adds twice its length back to the budget."""

    def __init__(self, socket: WebSocket, limits: Limits) -> None:
        self.socket, self._limits = socket, limits
        self._budget = self._max_budget = limits.patience
        self._may_hold = False
        self._sending: asyncio.Task[None] | None = None

    def allow_hold(self) -> None:
        if not self._may_hold:
            self._may_hold = True
            self._budget = self._max_budget = self._limits.hold

    async def messages(self, parties: Collection[Party] = ()) -> AsyncIterator[str | bytes]:
        """Until the peer hangs up. In a pause, verdicts catch up and an empty message comes."""
        received = 0.0
        while True:
            await asyncio.sleep(0)  # Receiving from a backlog would never yield to other tasks.
            before, received = received, max((party.seconds for party in parties), default=0)
            self._budget = min(self._budget + 2 * (received - before), self._max_budget)
            if self._budget <= 0:
                raise Refusal(408, "the stream has stalled; send audio as fast as it is spoken")
            message, waiting_since = None, time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(self._budget, _PAUSE_SECONDS)):
                    message = await self.socket.receive()
            self._budget -= time.monotonic() - waiting_since
            if message is None:
                for party in parties:
                    await party.catch_up()
                yield b""
            elif message["type"] == "websocket.receive":
                yield message.get("text") or message.get("bytes") or b""
            elif message.get("code") == _SERVICE_RESTART:
                raise Refusal(503, "the service stopped during the call")
            else:
                return

    def offer(self, answer: Answer) -> None:
        """Send, unless the last answer is still unread: a peer that never reads is screened too."""
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(answer))

    async def close(self, answer: Answer | None, code: int = 1000, reason: str = "") -> None:
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):
            async with asyncio.timeout(self._limits.patience):
                if self._sending is not None:
                    await self._sending
                if answer is not None:
                    await self._send(answer)
                await self.socket.close(code, ascii(reason)[1:-1][:_MAX_REASON_BYTES])

    async def _send(self, answer: Answer) -> None:
        # Starlette raises the first when it finds the peer gone, and the second from then on.
        with suppress(WebSocketDisconnect, RuntimeError):
            await self.socket.send_json(answer)
