"""The picture of `check --plot`."""

from given import held_out, model_of, raw, result
from matplotlib.figure import Figure

from unspoof.reports.timeline import plot_timelines


def test_the_parties_of_a_call_share_one_time_axis(tmp_path, monkeypatch):
    model = model_of(spoof=held_out(range(1, 9), range(-9, -1)))
    call = result(model, raw(9), raw([-9] * 4))
    drawn, savefig = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, to: (drawn.extend(f.axes), savefig(f, to)))
    plot_timelines({"call.wav": call}, tmp_path / "call.svg")
    assert [axes.get_xlim() for axes in drawn] == [(0, 12), (0, 12)]
