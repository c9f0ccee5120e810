import base64
import http.client
import io
import json
import select
import socket
import tempfile
import time
import wave

import httpx
import numpy as np
import pytest
from pydantic import TypeAdapter

from unspoof.audio import RATE, open_audio, write_audio
from unspoof.reports.spectrogram import spectrogram
from unspoof.service.schema import Checked

TOKEN = "a/long+enough=secret"
FORM = {"Content-Type": "multipart/form-data; boundary=x"}
PART = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
CLIENT = httpx.Client(trust_env=False, timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


def post(address, content, name="call.wav", **options):
    return CLIENT.post(f"http://{address}/check", files={"file": (name, content)}, **options)


def silence(seconds, channels=1):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(32000 * seconds * channels))
    return buffer.getvalue()


def unfinished_upload(address, length=1000):
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request("POST", "/check", PART, FORM | {"Content-Length": str(length)})
    return connection


@pytest.mark.parametrize(("name", "verdict"), [("s7_0.wav", "bonafide"), ("s7_4.wav", "spoof")])
def test_an_upload_is_answered_as_check_answers(start, cli, toy, model, name, verdict):
    expected = json.loads(cli("check", toy / name, "--model", model, "--json", status=None).out)
    answer = post(start(), (toy / name).read_bytes(), "Büro.wav").json()
    assert answer == expected | {"file": "Büro.wav"} and answer["verdict"] == verdict
    schema = TypeAdapter(Checked)
    assert schema.dump_python(schema.validate_python(answer), exclude_defaults=True) == answer


def test_broken_requests_get_clear_refusals(start):
    address = start()
    assert post(address, b"").json() == {"file": "call.wav", "error": "is empty"}
    assert post(address, b"RIFF" + bytes(100)).status_code == 422
    assert post(address, silence(1), params={"spectrogram": "maybe"}).status_code == 400
    for request in [
        {},
        {"json": {"file": "call.wav"}},
        {"files": {"audio": b"x"}},
        {"files": [("file", b"x"), ("file", b"y")]},
        {"content": b"--y\r\n", "headers": {"Content-Type": "multipart/form-data"}},
        {"content": PART.replace(b'; filename="a.wav"', b"") + b"x\r\n--x--", "headers": FORM},
    ]:
        reply = CLIENT.post(f"http://{address}/check", **request)
        assert reply.status_code == 400 and "`file`" in reply.json()["error"]


def test_an_upload_opens_no_other_file_or_address(start, toy, monkeypatch):
    monkeypatch.chdir(toy)
    address = start()
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        for target in ("s7_0.wav", f"http://127.0.0.1:{decoy.getsockname()[1]}/s7_0.wav"):
            for name, text in {
                "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST",
                "a.ffconcat": f"ffconcat version 1.0\nfile {target}\n",
                target: "",
            }.items():
                assert post(address, text.encode(), name).status_code == 422
        assert not select.select([decoy], [], [], 0)[0]


def test_no_audio_touches_the_disk(start, toy, tmp_path, monkeypatch):
    monkeypatch.setenv("UNSPOOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    address = start()
    assert post(address, silence(70)).json()["reason"] == "too little speech"
    assert post(address, (toy / "s7_0.wav").read_bytes()).status_code == 200
    assert not list(tmp_path.iterdir())


def test_size_length_and_channels_are_limited(start, tmp_path):
    address = start(megabytes=0.1, seconds=2, channels=2)
    write_audio(tmp_path / "small.flac", np.zeros(60 * 16000, np.float32))
    chunked = CLIENT.post(f"http://{address}/check", content=iter([PART, silence(4)]), headers=FORM)
    for reply, cause in [
        (post(address, silence(4)), "0.1 MB"),
        (chunked, "0.1 MB"),
        (post(address, (tmp_path / "small.flac").read_bytes()), "2 seconds"),
        (post(address, silence(1, channels=3)), "3 channels"),
    ]:
        assert reply.status_code == 413 and cause in reply.json()["error"]
    assert post(address, silence(2)).status_code == 200
    assert unfinished_upload(address, 10**10).getresponse().status == 413


def test_a_full_service_refuses_and_recovers(start):
    address = start(uploads=1)

    def reply_with(status):
        for _ in range(500):
            if (reply := post(address, silence(1))).status_code == status:
                return reply
            time.sleep(0.02)
        pytest.fail(f"the service never answered {status}")

    hog = unfinished_upload(address)
    assert reply_with(503).headers["Retry-After"] == "1"
    assert CLIENT.get(f"http://{address}/health").json()["limits"]["uploads"] == 1
    hog.close()
    assert reply_with(200).json()["verdict"] == "inconclusive"


def test_a_stalled_upload_loses_its_place(start):
    assert unfinished_upload(start(patience=0.05)).getresponse().status == 408


def test_without_a_token_other_sites_are_refused(start):
    address = start()
    for headers, status in [
        ({"Origin": f"http://{address}"}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
    ]:
        assert post(address, silence(1), headers=headers).status_code == status


def test_a_token_is_required_once_set(start):
    address = start(TOKEN)
    assert post(address, silence(1)).status_code == 401
    for value, status in [(f"Bearer {TOKEN}", 200), ("Bearer wröng", 401), (TOKEN, 401)]:
        headers = {"Authorization": value.encode()}
        assert post(address, silence(1), headers=headers).status_code == status


def test_openapi_describes_the_form_and_the_answers(start):
    document = CLIENT.get(f"http://{start(TOKEN)}/openapi.json").json()
    check = document["paths"]["/check"]["post"]
    assert check["requestBody"]["content"]["multipart/form-data"]["schema"]["required"] == ["file"]
    assert {"200", "413", "422", "503"} <= check["responses"].keys() and check["security"]


@pytest.mark.parametrize("seconds", [0.5, 60])
def test_the_spectrogram_is_upright_and_bounded(seconds):
    tone = np.sin(2 * np.pi * 2000 * np.arange(seconds * 16000) / 16000).astype(np.float32)
    picture = spectrogram(open_audio(tone, RATE))
    levels = np.frombuffer(base64.b64decode(picture["levels"]), np.uint8)
    levels = levels.reshape(picture["rows"], picture["columns"])
    assert set(levels.argmax(axis=0)) == {0.75 * (len(levels) - 1)} and levels.size < 250_000
