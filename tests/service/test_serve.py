import socket

import pytest
import uvicorn


@pytest.fixture
def bound(monkeypatch):
    """The addresses that `serve` would serve on."""
    addresses = []
    monkeypatch.delenv("UNSPOOF_TOKEN", raising=False)
    monkeypatch.setattr(uvicorn.Server, "run", lambda _, s: addresses.append(s[0].getsockname()))
    return addresses


def test_it_binds_to_loopback_and_says_where(cli, model, bound):
    run = cli("serve", "--model", model, "--port", 0)
    [(host, port)] = bound
    assert host == "127.0.0.1" and f"http://127.0.0.1:{port}" in run.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--host", ""], "needs a token"),
        (["--token", ""], "16 or more"),
        (["--token", "short"], "16 or more"),
        (["--set", "seconds=-1"], "bad setting seconds"),
    ],
)
def test_unsafe_settings_are_refused(cli, model, monkeypatch, bound, options, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    assert cause in cli("serve", "--model", model, *options, status=2).err


def test_the_token_comes_from_the_environment(cli, model, monkeypatch, bound):
    monkeypatch.setenv("UNSPOOF_TOKEN", "a-long-enough-secret")
    loopback = socket.create_server(("127.0.0.1", 0))
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: loopback)
    assert "http://0.0.0.0:" in cli("serve", "--model", model, "--host", "0.0.0.0").err


def test_a_taken_port_is_one_clear_line(cli, model, bound):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "--model", model, "--port", taken.getsockname()[1], status=2)
    assert "cannot listen" in run.err and not bound
