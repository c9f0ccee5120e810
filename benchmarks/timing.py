"""Racing implementations against each other, and printing the outcome."""

import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def race(*runners: Callable[[], object], rounds: int = 5, clock=cpu_seconds):
    """Each runner's best time, and its result. They take turns, so all meet the same machine."""
    best, results = [np.inf] * len(runners), [None] * len(runners)
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            start = clock()
            results[index] = runner()
            best[index] = min(best[index], clock() - start)
    return best, results


def run(*command: object, **environment: object) -> None:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(list(map(str, command)), env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr}")


def agreement(ours, theirs, tolerance: float) -> str:
    """The relative RMS difference. A race between different results stops the benchmark."""
    error = np.linalg.norm(np.asarray(ours) - theirs) / np.linalg.norm(theirs)
    if not error <= tolerance:
        raise SystemExit(f"the results differ by {error:.1e}, which is more than {tolerance:.0e}")
    return f"differ by {error:.0e}"


@dataclass
class Row:
    """`target` is the least wanted ratio of the peer's time to ours."""

    stage: str
    peer: str
    ours: float
    theirs: float
    target: float | None = None
    note: str = ""

    HEADER = (
        "| Stage | Peer | Ours, s | Peer, s | Ratio | Target | Results |\n"
        "|---|---|--:|--:|--:|--:|---|"
    )

    def __str__(self) -> str:
        ratio, target = self.theirs / self.ours, ""
        if self.target is not None:
            target = f"{self.target:g}" + ("" if ratio >= self.target else ", missed")
        times = f"{self.ours:.3g} | {self.theirs:.3g} | {ratio:.3g}"
        return f"| {self.stage} | {self.peer} | {times} | {target} | {self.note} |"
