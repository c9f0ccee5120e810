import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from toy_speech import replayed, utterance

from unspoof.audio import write_audio

CHROMIUM = shutil.which("chromium")
TOKEN = "a/long+enough=secret"
SHADES = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no `chromium` on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    microphone = tmp_path_factory.mktemp("page") / "microphone.wav"
    write_audio(microphone, replayed(utterance(0, 6, speaker=7)))
    flags = ["ui-for-media-stream", "device-for-media-stream"]
    arguments = [f"--use-fake-{flag}" for flag in flags]
    arguments.append(f"--use-file-for-fake-audio-capture={microphone}")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    page.close()
    assert not faults


def visit(page, address):
    page.goto(f"http://{address}/")
    expect(page.locator("#limits")).to_contain_text("MB")


def drop(page, name, content):
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [name, list(content)],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def test_files_get_a_verdict_a_spectrogram_and_a_timeline(page, start, toy, tmp_path):
    address, requested = start(), []
    page.on("request", lambda request: requested.append(request.url))
    visit(page, address)
    page.set_input_files("#file", toy / "s7_0.wav")
    expect(page.locator("#verdict")).to_have_text("Live speech")
    assert page.locator("canvas").evaluate(SHADES) > 50

    live = utterance(0, 6, speaker=7)
    write_audio(tmp_path / "spliced.wav", np.concatenate([live, replayed(live)]))
    page.set_input_files("#file", tmp_path / "spliced.wav")
    expect(page.locator(".stretch")).to_have_class(["stretch bonafide"] * 2 + ["stretch spoof"] * 2)

    name = "<img src=x onerror=alert(1)>.wav"
    drop(page, name, b"not audio")
    expect(page.get_by_role("alert")).to_contain_text(f"{name}: is not audio")
    expect(page.locator("#result")).to_be_hidden()
    assert all(f"http://{address}/" in url for url in requested)


def test_the_microphone_gets_a_running_and_a_final_verdict_with_a_token(page, start, toy):
    visit(page, start(TOKEN))
    page.set_input_files("#file", toy / "s7_0.wav")
    expect(page.get_by_role("alert")).to_contain_text("token")
    page.get_by_label("Token").fill(TOKEN)
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#name")).to_have_text("So far")
    expect(page.locator("#verdict")).to_have_text("Spoof")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#name")).to_have_text("microphone.wav")
    expect(page.locator("#verdict")).to_have_text("Spoof")
    expect(page.locator("canvas")).to_be_visible()
