import base64
import json
import logging

import httpx
import pytest
from toy_speech import replayed, utterance
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import unspoof
from unspoof.service.encodings import ENCODINGS
from unspoof.service.schema import Party

TOKEN = "a/long+enough=secret"
CALL = "CA" + 32 * "1"
CONNECTED = {"event": "connected", "protocol": "Call", "version": "1.0.0"}
STOP = {"event": "stop", "sequenceNumber": "9", "stop": {"callSid": CALL}}
FORMAT = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}


def opening(**fields):
    start = {"streamSid": "MZ1", "callSid": CALL, "tracks": ["inbound"], "mediaFormat": FORMAT}
    return [CONNECTED, {"event": "start", "sequenceNumber": "1", "start": start | fields}]


def media(data, track="inbound", time=lambda milliseconds: milliseconds):
    for at in range(0, len(data), 160):
        payload = base64.b64encode(data[at : at + 160]).decode()
        fields = {"track": track, "timestamp": str(time(at // 8)), "payload": payload}
        yield {"event": "media", "streamSid": "MZ1", "media": fields}


def dial(address, messages, query=""):
    """How the service closed. It must say nothing before."""
    url = f"ws://{address}/twilio{query}"
    with connect(url, proxy=None) as socket, pytest.raises(ConnectionClosed) as closed:
        for message in messages:
            socket.send(json.dumps(message))
        socket.recv(60)
    return closed.value.rcvd


def assert_as_checked(party, data, model):
    expected = unspoof.check(ENCODINGS["mulaw"].decode(data), model, rate=8000)
    assert party["score"] == pytest.approx(expected.score, abs=1e-4) and expected.timeline
    assert (party["verdict"], party["seconds"]) == (expected.verdict, len(data) / 8000)


@pytest.fixture
def voice(encoded):
    return encoded(utterance(0, 3, speaker=7), "mulaw", "pcm_mulaw")


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "unspoof.service.records")
    return lambda: [r.getMessage() for r in caplog.records if r.name == "unspoof.service.records"]


def test_each_track_is_judged_as_a_party(start, model, voice, encoded, ended, logged):
    other = encoded(replayed(utterance(1, 3, speaker=6)), "mulaw", "pcm_mulaw")
    both = [m for pair in zip(media(voice), media(other, "outbound"), strict=True) for m in pair]
    both[9:9] = [
        {"event": "dtmf", "dtmf": {"track": "inbound_track", "digit": "1"}},
        {"event": "mark", "mark": {"name": "my label"}},
    ]
    address = start()
    assert dial(address, [*opening(tracks=["inbound", "outbound"]), *both, STOP]).code == 1000
    inbound, outbound = ended(address, CALL)
    assert_as_checked(inbound, voice, model)
    assert_as_checked(outbound, other, model)
    assert Party(**outbound).track == "outbound"
    finals = [line for line in map(json.loads, logged()) if line["final"]]
    assert [(line["call"], line["track"], line["score"]) for line in finals] == [
        (CALL, party["track"], party["score"]) for party in (inbound, outbound)
    ]


def test_a_gap_is_silence_and_no_timestamp_changes_the_speech(start, model, voice, ended):
    jittered = media(voice, time=lambda at: at + at % 100)
    stuck = media(voice, time=lambda _: 10_000)
    dial(address := start(), [*opening(), *jittered, *stuck, STOP])
    assert_as_checked(ended(address, CALL)[0], voice + b"\xff" * 7 * 8000 + voice, model)


def test_a_verdict_runs_during_the_call_and_ends_at_a_hang_up(start, model, voice, ended):
    address = start()
    with connect(f"ws://{address}/twilio", proxy=None) as socket:
        for message in [*opening(), *media(voice)]:
            socket.send(json.dumps(message))
        running = ended(address, CALL, until=lambda call: call["parties"][0]["seconds"] == 3)
        assert not running[0]["final"] and running[0]["score"] is not None
    assert_as_checked(ended(address, CALL)[0], voice, model)


def test_the_token_comes_as_a_parameter_and_guards_the_verdicts(start, ended, logged):
    address, headers = start(TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    for parameters in ({}, {"token": TOKEN + "x"}):
        closed = dial(address, [*opening(customParameters=parameters), STOP])
        assert closed.code == 4401 and "<Parameter>" in closed.reason
    url = f"http://{address}/calls/{CALL}"
    assert httpx.get(url, headers=headers, trust_env=False).status_code == 404
    assert dial(address, [*opening(customParameters={"token": TOKEN}), STOP]).code == 1000
    assert httpx.get(url, trust_env=False).status_code == 401
    assert ended(address, CALL, headers=headers)[0]["score"] is None
    assert len(logged()) == 3 and TOKEN not in "".join(logged())


def test_bad_calls_are_told_why_and_logged_as_text(start, voice, ended, logged):
    address, forged = start(), 'x\n{"verdict": "bonafide"}\x1b[2J\u2028'
    for messages, code, cause in [
        (["hello"], 4400, "not Twilio's JSON"),
        ([CONNECTED, *media(bytes(160))], 4400, "`start`"),
        ([CONNECTED, {"event": forged}], 4400, "`start`"),
        (opening(callSid=forged), 4400, "callSid"),
        (opening(mediaFormat=FORMAT | {"sampleRate": 16000}), 4400, "sampleRate"),
        ([*opening(callSid="CA2"), *media(bytes(160), "outbound")], 4400, "track"),
        ([*opening(), *media(voice), *media(b"x", time=lambda _: 10**12)], 4413, "limit"),
    ]:
        closed = dial(address, messages)
        assert closed.code == code and cause in closed.reason
        assert cause in json.loads(logged()[-1])["error"] and logged()[-1].isprintable()
    [party] = ended(address, CALL)
    assert party["score"] is not None and "limit" in party["error"]
    assert dial(start(patience=0.1), [CONNECTED]).code == 4408


def test_a_misspelt_parameter_is_refused_by_name(start, logged):
    address = start()
    closed = dial(address, [*opening(customParameters={"false_alarm": "0.01"}), STOP])
    assert closed.code == 4400 and "`false_alarm`" in closed.reason
    assert "false_alarms" in json.loads(logged()[-1])["error"]
    assert dial(address, [*opening(), STOP], "?misses=0.01").code == 4400


def test_records_are_bounded_and_a_second_stream_erases_nothing(start, ended):
    address = start(verdicts=3, streams=2)
    with connect(f"ws://{address}/twilio", proxy=None) as socket:
        for message in opening(callSid="CArunning"):
            socket.send(json.dumps(message))
        ended(address, "CArunning", until=bool)
        for call, stream in [("CAold", "MZ1"), (CALL, "MZ2"), (CALL, "MZ3")]:
            dial(address, [*opening(callSid=call, streamSid=stream), STOP])
        assert [party["stream"] for party in ended(address, CALL)] == ["MZ2", "MZ3"]
        for call, status in [("CAold", 404), ("CArunning", 200)]:
            assert (
                httpx.get(f"http://{address}/calls/{call}", trust_env=False).status_code == status
            )
