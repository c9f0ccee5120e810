import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from audio_files import SPEECH, encoded
from signing import SOURCE_TYPES, action, actions, signed

from unspoof.audio import AudioFile
from unspoof.screening import credentials

WAV = encoded("wav", "pcm_s16le", SPEECH)


def read(content):
    return credentials.read_credentials(AudioFile("upload", content))


def altered(content):
    return content[:5000] + bytes([content[5000] ^ 1]) + content[5001:]


@pytest.fixture
def site():
    """An address of this test's own, and the paths that were asked of it."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_only_an_intact_declaration_of_generated_audio_is_shown():
    generated = signed(WAV)
    assert read(generated).signer == "Toy Voices"
    assert "it was generated" in read(generated).statement
    assert "holds generated material" in read(signed(WAV, "compositeSynthetic")).statement
    others = (
        WAV,
        altered(generated),
        signed(WAV, "digitalCapture"),
        encoded("au", "pcm_mulaw", SPEECH),
    )
    assert [read(content) for content in others] == [None] * 4


AI = "trainedAlgorithmicMedia"
WHOLE, PART = "it was generated", "it holds generated material"
CAPTURED, EDITED = action(source="digitalCapture"), action("c2pa.edited")
VENDORS = {"com.adobe.digitalSourceType": SOURCE_TYPES + AI}
IPTC = {"Iptc4xmpExt:DigitalSourceType": SOURCE_TYPES + AI}
COMPONENT = {"title": "voice", "relationship": "componentOf", "label": "voice"}
PLACED = {"ingredientIds": ["voice"]}


def metadata(fields):
    context = {"Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/"}
    return {"label": "cawg.metadata", "kind": "Json", "data": {"@context": context, **fields}}


@pytest.mark.parametrize(
    ("assertions", "ingredient", "expected"),
    [
        ([actions(action(parameters=VENDORS))], None, WHOLE),
        ([actions(action(), templates=[action("*", AI)])], None, WHOLE),
        ([actions(CAPTURED, EDITED, templates=[action("c2pa.edited", AI)])], None, PART),
        ([actions(CAPTURED, templates=[action("*", AI), action("c2pa.edited", AI)])], None, None),
        ([actions(action(source="digitalCreation")), metadata(IPTC)], None, WHOLE),
        ([actions(CAPTURED), metadata({"xmpMM:Pantry": [IPTC]})], None, PART),
        ([actions(CAPTURED), metadata({"dc:title": SOURCE_TYPES + AI})], None, None),
        ([actions(CAPTURED)], COMPONENT | {"digital_source_type": SOURCE_TYPES + AI}, PART),
        ([actions(CAPTURED, action("c2pa.placed", AI, parameters=PLACED))], COMPONENT, PART),
        ([actions(CAPTURED, action("c2pa.placed", parameters=PLACED | VENDORS))], COMPONENT, PART),
    ],
)
def test_a_declaration_is_found_anywhere_and_said_only_of_what_it_describes(
    assertions, ingredient, expected
):
    found = read(signed(WAV, assertions=assertions, ingredient=ingredient and (ingredient, WAV)))
    assert expected in found.statement if expected else found is None


def test_an_ingredients_own_manifest_counts_for_that_part():
    mixed = signed(WAV, "digitalCapture", ingredient=(COMPONENT, signed(WAV)))
    assert PART in read(mixed).statement


@pytest.mark.slow
def test_a_declaration_outlives_its_certificate():
    until = datetime.now(UTC) + timedelta(seconds=2)  # The library signs with no expired one.
    generated = signed(WAV, until=until)
    mixed = signed(WAV, "digitalCapture", ingredient=(COMPONENT, generated))
    time.sleep(max(0, until.timestamp() + 1 - time.time()))
    assert WHOLE in read(generated).statement and "has expired" in read(generated).statement
    assert PART in read(mixed).statement and "has expired" not in read(mixed).statement
    assert read(altered(generated)) is None
    assert read(generated.replace(b"xmp.iid:", b"xmp.iie:")) is None  # The claim itself.


def test_nothing_that_a_file_names_is_fetched(site):
    address, asked = site
    assert read(signed(WAV, remote=f"{address}/manifest")) is None
    assert read(signed(WAV, ocsp=f"{address}/ocsp")) is not None
    assert asked == []


def test_without_the_extra_none_is_read(monkeypatch):
    monkeypatch.setattr(credentials, "find_spec", lambda name: None)
    monkeypatch.setattr(credentials, "_context", credentials._context.__wrapped__)
    assert read(signed(WAV)) is None
