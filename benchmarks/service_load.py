"""Many clients send good and broken uploads to `unspoof serve`; every answer is checked.

    python benchmarks/service_load.py FOLDER [--model MODEL] [--clients 16] [--set KEY=VALUE]...

Each file in FOLDER is an upload, to be answered as `unspoof check` answers it. Uploads that are
too large, too long, malformed or abandoned are mixed in. Memory is read from /proc, so this needs
Linux. The exit status is 1 if any answer is wrong or the server logs anything.
"""

import argparse
import http.client
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np

import unspoof
from unspoof.audio import RATE, write_audio

FORM = {"Content-Type": "multipart/form-data; boundary=x"}


def uploads(folder, model, limits):
    """Requests, each with its right status and, if it has one, its right score and verdict."""
    cases = []
    for path in sorted(Path(folder).iterdir()):
        request = {"files": {"file": (path.name, path.read_bytes())}}
        try:
            cases.append((request, 200, unspoof.check(path, model)))
        except unspoof.AudioError:
            cases.append((request, 422, None))
    with tempfile.TemporaryDirectory() as scratch:
        long = Path(scratch) / "long.flac"
        write_audio(long, np.zeros(int(limits["seconds"] + 1) * RATE, np.float32))
        return [
            *cases,
            ({"files": {"file": long.read_bytes()}}, 413, None),
            ({"files": {"file": bytes(int(1.1e6 * limits["megabytes"]))}}, 413, None),
            ({"files": {"file": random.Random(0).randbytes(3_000_000)}}, 422, None),
            ({"files": {"file": b"ffconcat version 1.0\nfile other.wav\n"}}, 422, None),
            ({"content": b"no form", "headers": FORM}, 400, None),
        ]


def is_right(reply, status, result):
    if reply.status_code not in (status, 503):
        return False
    answer = reply.json()
    if reply.status_code != 200:
        return bool(answer["error"])
    is_close = abs((answer["score"] or 0) - (result.score or 0)) < 1e-3
    return is_close and answer["verdict"] == result.verdict


def abandon(address):
    connection = http.client.HTTPConnection(address)
    connection.request("POST", "/check", b"--x\r\n", FORM | {"Content-Length": "100000"})
    connection.close()


def client(seed, address, cases, deadline):
    rng, records = random.Random(seed), []
    with httpx.Client(base_url=f"http://{address}", timeout=120, trust_env=False) as session:
        while (started := time.monotonic()) < deadline:
            if rng.random() < 0.03:
                abandon(address)
                records.append(("abandoned", 0))
                continue
            request, status, result = rng.choice(cases)
            reply = session.post("/check", **request)
            outcome = str(reply.status_code) + ("" if is_right(reply, status, result) else " WRONG")
            records.append((outcome, time.monotonic() - started))
            time.sleep(float(reply.headers.get("Retry-After", 0)))
    return records


def resident_megabytes(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--model")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60)
    arguments, passed_on = parser.parse_known_args()
    passed_on += ["--model", arguments.model] if arguments.model else []
    command = [sys.executable, "-m", "unspoof", "serve", "--port", "0", *passed_on]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            address = (re.findall(r"http://(\S+)", greeting) or sys.exit(greeting))[0]
            limits = httpx.get(f"http://{address}/health", trust_env=False).json()["limits"]
            cases = uploads(arguments.folder, unspoof.load_model(arguments.model), limits)
            deadline, memory = time.monotonic() + arguments.seconds, []
            with ThreadPoolExecutor(arguments.clients) as pool:
                seeds = range(arguments.clients)
                runs = [pool.submit(client, seed, address, cases, deadline) for seed in seeds]
                for _ in range(6):
                    time.sleep(arguments.seconds / 6)
                    memory.append(resident_megabytes(server.pid))
            records = [record for run in runs for record in run.result()]
        finally:
            server.terminate()
        logged = server.stderr.read()
    outcomes = Counter(outcome for outcome, _ in records)
    print(f"{len(records)} requests of {len(cases)} kinds from {arguments.clients} clients")
    for outcome, count in sorted(outcomes.items()):
        median, slow = np.percentile([took for o, took in records if o == outcome], [50, 95])
        print(f"  {outcome}: {count}, in {median:.2f} s (median), {slow:.2f} s (95%)")
    print(f"Resident memory after each sixth of the run, in MB: {memory}")
    print(f"The server logged: {logged or 'nothing'}")
    sys.exit(1 if logged or any("WRONG" in outcome for outcome in outcomes) else 0)


if __name__ == "__main__":
    main()
