"""Front ends, classifiers and channels from a user's package or script."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import unspoof
from unspoof.augmentation.channels import CHANNELS
from unspoof.features import FRONT_ENDS, FrontEnd, Mfcc
from unspoof.parts.code_hashes import code_hash
from unspoof.parts.registry import registered
from unspoof.screening.archive import read_archive, write_archive
from unspoof.systems.spec import CLASSIFIERS, read_system

PLUGIN = Path(__file__).parent / "plugin"
PARTS = ["Bands", "NearestMean", "hiss"]


@pytest.fixture(autouse=True)
def _fresh_registry(monkeypatch, tmp_path):
    monkeypatch.setenv("UNSPOOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    before = registered.copy()
    registered.clear()
    yield
    registered.clear()
    registered.update(before)


@pytest.fixture
def installed(monkeypatch):
    def forget():
        for registry in (FRONT_ENDS, CLASSIFIERS, CHANNELS):
            vars(registry).pop("_installed", None)
            registry._loaded.clear()
        sys.modules.pop("tiny_plugin", None)

    monkeypatch.syspath_prepend(PLUGIN)
    forget()
    yield
    forget()


@pytest.fixture
def script():
    """The same parts, defined in `__main__`, where no worker can import them."""
    names = runpy.run_path(PLUGIN / "tiny_plugin.py", run_name="__main__")
    return [unspoof.register(names[name]) for name in PARTS]


def eer_of(scores, few):
    return unspoof.evaluate(scores, few).eer


@pytest.mark.slow
def test_an_installed_package_trains_saves_loads_and_scores_on_two_workers(cli, few, tmp_path):
    model, scores = tmp_path / "a.model", tmp_path / "a.tsv"
    path = os.pathsep.join(filter(None, [str(PLUGIN), os.environ.get("PYTHONPATH")]))
    for command in (
        ["train", "bands-nearest", few, "-o", model, "--augment", "hiss", "--set", "bands=30"],
        ["score", model, few, "-o", scores, "--partition", "all"],
    ):
        arguments = [sys.executable, "-m", "unspoof", *command, "--jobs", "2"]
        subprocess.run(arguments, env=os.environ | {"PYTHONPATH": path}, check=True)
    assert eer_of(unspoof.read_scores(scores), few) == 0
    error = cli("info", model, status=2).err
    assert "front end 'bands' and the classifier 'nearest'" in error and "tiny-plugin" in error


@pytest.fixture(params=["cores", "dask"])
def workers(request):
    if request.param == "cores":
        yield {"jobs": 2}
        return
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        yield {"scheduler": cluster.scheduler_address}


@pytest.mark.slow
def test_what_a_script_registers_reaches_the_workers(script, workers, few, tmp_path):
    corpus = unspoof.read_corpus(few)
    unspoof.train("bands-nearest", corpus, augment=["hiss"], **workers).save(tmp_path / "a.model")
    scores = unspoof.load_model(tmp_path / "a.model").score(corpus, **workers)
    shutil.rmtree(tmp_path / "cache")
    alone = unspoof.train("bands-nearest", corpus, augment=["hiss"], jobs=1)
    np.testing.assert_array_equal(scores.values, alone.score(corpus, jobs=1).values)
    assert eer_of(scores, few) == 0


@pytest.mark.usefixtures("installed")
def test_a_plug_in_neither_replaces_nor_breaks_a_built_in(caplog):
    (member,) = read_system("lfcc-gmm").members.values()
    assert type(member.front_end).__module__ == "unspoof.features.filterbanks"
    assert "Ignoring the front end 'lfcc' of tiny-plugin" in caplog.text
    assert "tiny_plugin" not in sys.modules


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("broken-gmm", "front end 'broken' of tiny-plugin: .*no_such_module"),
        ("mfcc-misfiled", "not a subclass of Classifier"),
        ("mfcc-svm", "nearest"),
    ],
)
def test_a_faulty_plug_in_is_named_when_it_is_asked_for(system, message):
    with pytest.raises(unspoof.UnspoofError, match=message):
        read_system(system)


def test_two_packages_with_one_name_are_both_named(installed, tmp_path, monkeypatch):
    rival = shutil.copytree(PLUGIN / "tiny_plugin-1.0.dist-info", tmp_path / "rival-1.dist-info")
    (rival / "METADATA").write_text("Name: rival\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(unspoof.UnspoofError, match="rival and tiny-plugin"):
        read_system("bands-gmm")


@pytest.mark.parametrize("name", ["bait", "bait-gmm", "mfcc-bait", "bait:Anything"])
def test_a_model_file_gets_no_module_imported(toy_model, tmp_path, monkeypatch, name):
    (tmp_path / "bait.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with read_archive(toy_model, "model") as (header, arrays, _):
        header["detectors"][0]["members"][0] |= {"name": name, "plugins": ["bait"]}
        write_archive(tmp_path / "a.model", "model", header, arrays)
    with pytest.raises(unspoof.UnspoofError, match=r"a\.model needs the [a-z ]+ 'bait'"):
        unspoof.load_model(tmp_path / "a.model")
    assert "bait" not in sys.modules


def front_end(name, base=Mfcc, **members):
    return type("Mine", (base,), {"__module__": __name__, "name": name, **members})


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (front_end("mfcc"), "a built-in has that name"),
        (front_end("my-own"), "only a-z"),
        (front_end("mine", FrontEnd), "lacks statics"),
        (Mfcc(), "takes a subclass"),
        (CHANNELS["noise"], "a built-in has that name"),
    ],
)
def test_register_refuses_what_could_not_work(part, message):
    with pytest.raises(unspoof.UnspoofError, match=message):
        unspoof.register(part)


def test_a_setting_that_both_parts_have_is_refused():
    unspoof.register(front_end("mine", __annotations__={"components": int}, components=3))
    with pytest.raises(unspoof.UnspoofError, match="both parts of mine-gmm"):
        read_system("mine-gmm")


def test_a_redefined_front_end_is_not_served_from_the_cache(script, few):
    def direction(scale):
        @unspoof.register
        class Bands(script[0]):
            def statics(self, samples):
                return scale * super().statics(samples)

        model = unspoof.train("bands-nearest", unspoof.read_corpus(few), jobs=1)
        return model.members[0].arrays["direction"]

    np.testing.assert_allclose(2 * direction(1), direction(2), atol=1e-4)


@pytest.mark.slow
def test_nor_is_a_redefined_channel(few):
    def means(gain):
        @unspoof.register
        def quieter(samples, rng):
            return gain * samples

        model = unspoof.train("lfcc-gmm", unspoof.read_corpus(few), augment=["quieter"], jobs=1)
        return model.members[0].arrays["spoof/means"]

    assert not np.allclose(means(0.5), means(0.01), atol=0.01)


def test_the_hash_of_a_package_lasts_until_its_code_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(shutil.copy(PLUGIN / "tiny_plugin.py", tmp_path)).parent)
    from tiny_plugin import hiss

    monkeypatch.setitem(sys.modules, "tiny_plugin", sys.modules.pop("tiny_plugin"))
    before = code_hash(hiss)
    assert code_hash(hiss) == before
    (tmp_path / "tiny_plugin.py").write_text("# Edited.")
    assert code_hash(hiss) != before
