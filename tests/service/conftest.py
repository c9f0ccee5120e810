import io
import json
import logging
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import httpx
import numpy as np
import pytest
from given import with_thresholds

import unspoof
from unspoof.audio import read_audio, resample
from unspoof.service.app import create_app
from unspoof.service.connections import Server
from unspoof.service.limits import Limits


@pytest.fixture(scope="package")
def model(toy):
    trained = unspoof.train("mfcc-gmm", unspoof.read_corpus(toy), {"components": 4}, jobs=1)
    path = toy.parent / "service.model"
    with_thresholds(trained, -0.1, 0.1, spread=0).save(path)
    return path


@pytest.fixture
def encoded():
    """Samples at 16 kHz, as the bytes that FFmpeg writes."""

    def encode(samples, form, codec, rate=8000, layout="mono"):
        values = resample(samples.astype(np.float32), 16000, rate)[None]
        frame = av.AudioFrame.from_ndarray(values, "flt", "mono")
        frame.sample_rate = rate
        with av.open(buffer := io.BytesIO(), "w", form) as file:
            stream = file.add_stream(codec, rate, layout=layout)
            file.mux(stream.encode(frame) + stream.encode(None))
        return buffer.getvalue()

    return encode


@pytest.fixture
def ended():
    """The parties of a call, once it has ended or meets another condition."""

    def wait(address, call, until=lambda answer: answer["final"], **options):
        with httpx.Client(trust_env=False, **options) as client:
            for _ in range(3000):
                answer = client.get(f"http://{address}/calls/{call}").json()
                if "parties" in answer and until(answer):
                    return answer["parties"]
                time.sleep(0.02)
        pytest.fail(f"the call never ended: {answer}")

    return wait


@pytest.fixture
def events(caplog):
    """The log's lines of one kind of event."""
    caplog.set_level(logging.INFO, "unspoof.service.records")

    def of(event):
        lines = [r.getMessage() for r in caplog.records if r.name == "unspoof.service.records"]
        return [line for line in map(json.loads, lines) if line["event"] == event]

    return of


@pytest.fixture(scope="package")
def stored():
    """A verifier, a model and speech that they know, which need no training."""
    return Path(__file__).parents[1] / "stored" / "format1"


@pytest.fixture
def take(stored, encoded):
    """A WAV file of a stored clip. At another pace, it stands for the words said again."""

    def say(name="live", pace=100):
        samples = resample(read_audio(stored / f"{name}.flac"), 160 * pace, 16000)
        return encoded(samples, "wav", "pcm_s16le", 16000)

    return say


class Address(str):
    """With the `server` and its `thread`, for tests that stop it."""


@contextmanager
def _running(app):
    server = Server(app)
    logging.getLogger("uvicorn").propagate = True  # Or `start` would not see its errors.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            address = Address(f"127.0.0.1:{listener.getsockname()[1]}")
            address.server, address.thread = server, thread
            yield address
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(model, caplog):
    """Start a real server on a free port, and give its address. It must log no error."""
    with ExitStack() as servers:

        def run(token=None, model=model, jobs=None, speakers=None, verifier=None, **limits):
            app = create_app(model, token, Limits(**limits), jobs, speakers, verifier)
            return servers.enter_context(_running(app))

        yield run
    assert not [r for r in caplog.get_records("call") if r.levelname == "ERROR"]
