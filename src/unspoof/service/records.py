"""The verdicts of recent calls, for `GET /calls/ID`, and the log of decisions."""

import json
import logging
import threading
from datetime import UTC, datetime
from itertools import islice
from typing import Any

log = logging.getLogger(__name__)

Answer = dict[str, Any]

_MAX_SUSPECTS = 20


def log_event(event: str, fields: Answer) -> None:
    """One line of JSON in ASCII, so that nothing a peer sends can pass for another line."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    log.info("%s", json.dumps({"time": now, "event": event} | fields))


class Records:
    """The latest answer on each party. Past `limit`, the one that ended first is dropped."""

    def __init__(self, limit: int) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._parties: dict[tuple[str, str, str], Answer] = {}  # The last to be updated is last.

    def update(self, call: str, stream: str, track: str, answer: Answer) -> None:
        record: Answer = {"stream": stream, "track": track} | answer
        suspects = [stretch for stretch in record.pop("timeline") if stretch["suspect"]]
        worst = sorted(suspects, key=lambda stretch: stretch["score"])[:_MAX_SUSPECTS]
        with self._lock:
            before = self._parties.pop((call, stream, track), record)
            self._parties[call, stream, track] = record | {"suspects": worst}
            ended = (key for key, party in self._parties.items() if party["final"])
            for key in list(islice(ended, max(0, len(self._parties) - self._limit))):
                del self._parties[key]
        if record["final"] or before["verdict"] != record["verdict"]:
            log_event("verdict", {"call": call} | record)

    def parties(self, call: str) -> list[Answer]:
        with self._lock:
            keys = sorted(key for key in self._parties if key[0] == call)
            return [self._parties[key] for key in keys]
