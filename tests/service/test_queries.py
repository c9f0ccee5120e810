import base64
import json

import httpx
import numpy as np
import pytest
from scipy.io import wavfile
from websockets.sync.client import connect

import unspoof
from unspoof.audio import read_audio

FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}


def post(address, path, query):
    url = f"http://{address}/check"
    return httpx.post(url, files={"file": path.read_bytes()}, params=query, trust_env=False)


def by_stream(address, path, query):
    with connect(
        f"ws://{address}/stream?rate=16000&encoding=f32&{httpx.QueryParams(query)}", proxy=None
    ) as call:
        call.send(read_audio(path).tobytes())
        call.send("end")
        return [json.loads(message) for message in call][-1]


def test_rates_reach_uploads_and_streams(start, toy, toy_model, events):
    address, path = start(model=toy_model), toy / "s7_0.wav"
    query = {"false_alarms": 0.4, "misses": 0.3}
    expected = unspoof.check(path, toy_model, **query).thresholds
    assert expected != unspoof.check(path, toy_model).thresholds
    assert post(address, path, query).json()["thresholds"] == expected
    assert by_stream(address, path, query)["thresholds"] == pytest.approx(expected, abs=1e-3)
    [line] = events("check")
    assert query.items() <= line.items() and line["model"] and "file" not in line


def test_a_threat_reaches_every_route(start, stored, ended, encoded):
    address, query = start(model=stored / "two_detectors.model"), {"threat": "replay"}
    for answer in (
        post(address, stored / "live.flac", query).json(),
        by_stream(address, stored / "live.flac", query),
    ):
        assert list(answer["detectors"]) == ["replay"]
    fields = {"streamSid": "MZ1", "callSid": "CA1", "tracks": ["inbound"], "mediaFormat": FORMAT}
    speech = encoded(read_audio(stored / "live.flac"), "mulaw", "pcm_mulaw")
    media = {"track": "inbound", "timestamp": "0", "payload": base64.b64encode(speech).decode()}
    with connect(f"ws://{address}/twilio", proxy=None) as call:
        parameters = {"customParameters": query}
        call.send(json.dumps({"event": "start", "start": fields | parameters}))
        call.send(json.dumps({"event": "media", "media": media}))
    assert list(ended(address, "CA1")[0]["detectors"]) == ["replay"]


def test_an_option_in_the_form_is_refused_and_not_ignored(start, stored, take):
    url = f"http://{start(model=stored / 'gmm.model')}/check"
    reply = httpx.post(url, files={"file": take()}, data={"misses": "0.01"}, trust_env=False)
    assert reply.status_code == 400 and "in the query" in reply.json()["error"]


def test_one_channel_can_be_chosen(start, stored, tmp_path):
    live, path = read_audio(stored / "live.flac"), tmp_path / "call.wav"
    wavfile.write(path, 16000, np.stack([live, 0 * live], axis=1))
    address = start(model=stored / "gmm.model")
    answers = [post(address, path, {"channel": channel}).json() for channel in range(3)]
    assert (
        answers[0]["score"] and answers[1]["score"] is None and "no channel" in answers[2]["error"]
    )


def test_what_cannot_be_answered_is_refused_by_name(start, stored):
    address = start(model=stored / "gmm.model")
    for query, cause in [
        ({"threat": "replay"}, "threat"),
        ({"misses": "5%"}, "misses"),
        ({"misses": 0.01}, "calibrate"),
        ({"false-alarms": 0.01}, "false"),
    ]:
        reply = post(address, stored / "live.flac", query)
        assert reply.status_code == 400 and cause in reply.json()["error"]
        with connect(f"ws://{address}/stream?{httpx.QueryParams(query)}", proxy=None) as call:
            assert cause in json.loads(call.recv(60))["error"]
