"""Several worker processes that serve one socket. They start together, and if one ends, all do.

The parent keeps the metrics, the calls' records and the log for all, so no file is shared.
Uvicorn's own workers would outlive a killed parent, and cannot let calls end before they stop.
"""

import logging
import multiprocessing
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, wait
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from unspoof.compute.tasks import one_blas_thread
from unspoof.errors import UnspoofError
from unspoof.service.calls import Shared
from unspoof.service.connections import Server, on_termination

Build = Callable[[Shared], Server]


def run_workers(
    count: int, build: Build, shared: Shared, listener: socket.socket, announce: Callable[[], None]
) -> None:
    """Run the server that `build` makes in each worker, and `announce` when all are ready."""
    context = multiprocessing.get_context("spawn")
    # Every worker stops when this pipe closes, as it also does if this process is killed.
    stop_signal, stop = context.Pipe(duplex=False)
    parent = SimpleNamespace(shared=shared, ready=threading.Barrier(count, announce), log=_log)
    workers = []
    with on_termination(stop.close):
        try:
            for _ in range(count):
                ours, theirs = context.Pipe()
                worker = context.Process(target=_work, args=(build, listener, stop_signal, theirs))
                with theirs:
                    worker.start()
                workers.append(worker)
                threading.Thread(target=_serve_proxy, args=(ours, parent), daemon=True).start()
            listener.close()
            wait([worker.sentinel for worker in workers])
        finally:
            stop.close()
            parent.ready.abort()
            for worker in workers:
                worker.join()
    if failed := [worker.exitcode for worker in workers if worker.exitcode]:
        raise UnspoofError(f"a serving process ended with status {failed[0]}, so all have stopped")


def _work(build: Build, listener: socket.socket, stop_signal: Connection, pipe: Connection) -> None:
    def stop_with_parent() -> None:
        wait([stop_signal])
        server.stop()

    parent = _Proxy(pipe, threading.Lock())
    logger = logging.getLogger("unspoof")
    logger.setLevel(logging.INFO)
    logger.addHandler(QueueHandler(SimpleNamespace(put_nowait=parent.log)))
    with suppress(KeyboardInterrupt):
        server = build(parent.shared)
        threading.Thread(target=stop_with_parent, daemon=True).start()
        parent.ready.wait()
        with on_termination(server.stop), one_blas_thread():
            server.run([listener])


@dataclass
class _Proxy:
    """Stands for an object in the parent. Once the parent is gone, every call returns None."""

    _pipe: Connection
    _lock: threading.Lock
    _path: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        return _Proxy(self._pipe, self._lock, (*self._path, name))

    def __call__(self, *arguments: Any) -> Any:
        with self._lock, suppress(EOFError, OSError):
            self._pipe.send((".".join(self._path), arguments))
            return self._pipe.recv()


def _serve_proxy(pipe: Connection, parent: object) -> None:
    with pipe, suppress(EOFError, OSError, threading.BrokenBarrierError):
        while True:
            path, arguments = pipe.recv()
            pipe.send(attrgetter(path)(parent)(*arguments))


def _log(record: logging.LogRecord) -> None:
    if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
        logger.handle(record)
