"""What only a real process shows: its exit status, its streams and what it leaves behind."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import unspoof
from unspoof.cli import main

UNSPOOF = [sys.executable, "-m", "unspoof"]


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*UNSPOOF, *map(str, arguments)], **options)


@pytest.mark.parametrize(
    ("mishap", "status"),
    [(ZeroDivisionError("a\nb"), 2), (SystemExit(1), 2), (SystemExit("text"), 2),
     (KeyboardInterrupt(), 130)],
)  # fmt: skip
def test_a_mishap_is_one_line_and_never_the_status_of_a_spoof(monkeypatch, capsys, mishap, status):
    def fail(*_, **__):
        raise mishap

    monkeypatch.setattr(unspoof, "check_files", fail, raising=False)
    with pytest.raises(SystemExit) as stop:
        main(["check", "a.wav"])
    assert stop.value.code == status
    assert len(capsys.readouterr().err.strip().splitlines()) == 1


@pytest.mark.parametrize("command", ["--help", "cache"])
def test_a_closed_pipe(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(command, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr.count("\n")) == (141, 1)


def test_a_symlink_loop(cli, tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    for arguments in ["check", loop], ["info", loop], ["audit", loop], ["check", loop / "a.wav"]:
        assert cli(*arguments, status=2).err.count("\n") == 1


@pytest.mark.slow
def test_check_spells_out_any_name_and_leaves_the_home_folder_alone(toy, tmp_path):
    (home := tmp_path / "home").mkdir()
    shutil.copy(unspoof.read_corpus(toy).paths[0], tmp_path / "声.wav")
    # ONNX Runtime keeps quiet where it sees signs of a build server, so pass next to nothing on.
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= {"HOME": str(home), "PYTHONIOENCODING": "ascii"}
    done = run("check", "声.wav", cwd=tmp_path, env=env)
    assert done.stdout.startswith("\\u58f0.wav: ")
    assert (done.stderr, done.returncode == 1) == ("", ": spoof" in done.stdout)
    assert [path for path in home.rglob("*") if path.is_file()] == []


def test_standard_output_holds_the_scores_alone(toy, toy_model, tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        run("score", toy_model, toy, "-o", "/dev/stdout", "--jobs", 1, stdout=file, check=True)
    lines = log.read_text().splitlines()
    assert lines[:2] == ["before", "filename\tcm-score"]
    assert len(lines) == 2 + len(unspoof.read_corpus(toy)["eval"])


def test_ctrl_c_ends_the_workers_in_one_line(tmp_path):
    script = """
import os, signal, time, unspoof.cli
from unspoof.compute import Workers

def work(_):
    print("working", flush=True)
    time.sleep(600)

def busy(*_):
    with Workers(2) as workers:
        list(workers.map(work, range(4)))

signal.signal(signal.SIGINT, signal.default_int_handler)
unspoof.load_model = busy
unspoof.cli.main(["info"])
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as child:
        assert child.stdout.readline().startswith("working")
        os.killpg(child.pid, signal.SIGINT)
        try:
            _, errors = child.communicate(timeout=60)
        finally:
            child.kill()
    assert (child.returncode, errors.strip()) == (130, "error: interrupted")
