"""Workers import a module early, by name, and say nothing if it has been renamed."""

import importlib.util

import pytest

from unspoof.compute import Workers


@pytest.mark.parametrize("command", [("train", "lfcc-gmm"), ("score", "bundled")])
def test_workers_are_told_to_import_a_module_that_exists(cli, monkeypatch, tmp_path, command):
    modules = []
    monkeypatch.setattr(Workers, "prepare", lambda _, module: modules.append(module))
    cli(*command, tmp_path / "missing.csv", "-o", tmp_path / "out", status=2)
    (module,) = modules
    assert importlib.util.find_spec(module)
