"""The verdicts of calls, for those who are not on the socket: kept a while, and logged."""

import json
import logging
import threading
from datetime import UTC, datetime
from itertools import islice
from typing import Any

log = logging.getLogger(__name__)

Answer = dict[str, Any]

_SUSPECTS = 20


def log_event(event: str, fields: Answer) -> None:
    """One line of JSON in ASCII, so that nothing a peer sends can pass for another line."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    log.info("%s", json.dumps({"time": now, "event": event} | fields))


class Records:
    """The latest answer on each party. Past `most`, the one that ended longest ago is dropped."""

    def __init__(self, most: int) -> None:
        self._most, self._lock = most, threading.Lock()
        self._parties: dict[tuple[str, str, str], Answer] = {}  # The last to be updated is last.

    def update(self, call: str, stream: str, track: str, answer: Answer) -> None:
        record: Answer = {"stream": stream, "track": track} | answer
        suspects = [stretch for stretch in record.pop("timeline") if stretch["suspect"]]
        worst = sorted(suspects, key=lambda stretch: stretch["score"])[:_SUSPECTS]
        with self._lock:
            before = self._parties.pop((call, stream, track), record)
            self._parties[call, stream, track] = record | {"suspects": worst}
            ended = (key for key, party in self._parties.items() if party["final"])
            for key in list(islice(ended, max(0, len(self._parties) - self._most))):
                del self._parties[key]
        if record["final"] or before["verdict"] != record["verdict"]:
            log_event("verdict", {"call": call} | record)

    def parties(self, call: str) -> list[Answer]:
        with self._lock:
            keys = sorted(key for key in self._parties if key[0] == call)
            return [self._parties[key] for key in keys]
