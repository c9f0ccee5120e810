import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from sklearn.isotonic import IsotonicRegression

from unspoof import UnspoofError, metrics

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
# Few distinct values, so that ties are common.
tied_scores = st.lists(st.integers(-5, 5).map(float), min_size=1, max_size=12).map(np.array)
RANK_METRICS = [metrics.eer, metrics.rocch_eer, metrics.min_dcf, metrics.min_cllr]


def rates(*classes):
    """The share of each class rejected at every threshold, counted one by one."""
    thresholds = [-np.inf, *sorted(set(np.concatenate(classes)))]
    return [tuple(np.mean(scores <= t) for scores in classes) for t in thresholds]


def normal(seed, *means, size=200):
    rng = np.random.default_rng(seed)
    return [rng.normal(mean, 1, size) for mean in means]


def test_worked_example():
    scores = [1, 3], [0, 2]
    assert metrics.eer(*scores) == 0.5
    assert metrics.eer_threshold(*scores) == 1
    assert metrics.rocch_eer(*scores) == 0.25
    assert metrics.min_dcf(*scores) == 0.5


def test_constant_scores_are_chance():
    scores = np.zeros(7), np.zeros(3)
    assert metrics.eer(*scores) == metrics.rocch_eer(*scores) == 0.5
    for cost in (metrics.cllr, metrics.min_cllr, metrics.act_dcf):
        assert cost(*scores) == pytest.approx(1)


@pytest.mark.parametrize("metric", [*RANK_METRICS, metrics.cllr, metrics.act_dcf])
@pytest.mark.parametrize("spoof", [[np.nan, 0], [np.inf], []])
def test_scores_without_meaning_are_refused(metric, spoof):
    with pytest.raises(UnspoofError):
        metric([1, 2], spoof)


def test_cllr_does_not_overflow():
    assert metrics.cllr([-2000], [-2000]) == pytest.approx(1000 / np.log(2))


def test_a_score_at_the_threshold_is_accepted():
    counts = metrics.confusion([0, -1, 2], [0, -3])
    assert counts == metrics.Confusion(2, 1, 1, 1)
    assert counts.accuracy == 0.6
    assert metrics.act_dcf([-0.6, -0.7], [-0.6, -5, -5, -5]) == pytest.approx(1.9 / 2 + 1 / 4)


@quick
@given(tied_scores, tied_scores)
def test_metrics_equal_their_definitions(bonafide, spoof):
    points = [(miss, 1 - caught) for miss, caught in rates(bonafide, spoof)]
    assert metrics.eer(bonafide, spoof) == np.mean(min(points, key=lambda p: abs(p[0] - p[1])))
    assert metrics.min_dcf(bonafide, spoof) == pytest.approx(min(1.9 * m + f for m, f in points))

    facets = ConvexHull([*points, (1, 1)]).equations
    crossings = [-c / (a + b) for a, b, c in facets if a + b < 0]
    assert metrics.rocch_eer(bonafide, spoof) == pytest.approx(max(crossings), abs=1e-9)

    sizes = [len(bonafide), len(spoof)]
    posterior = IsotonicRegression().fit_transform(
        np.concatenate([bonafide, spoof]),
        np.repeat([1.0, 0.0], sizes),
        sample_weight=np.repeat(1 / np.array(sizes), sizes),
    )
    live, fake = np.split(posterior, sizes[:1])
    best = -(np.log2(live).mean() + np.log2(1 - fake).mean()) / 2
    assert metrics.min_cllr(bonafide, spoof) == pytest.approx(best, abs=1e-9)


@quick
@given(tied_scores, tied_scores)
def test_only_the_order_of_scores_matters(bonafide, spoof):
    for metric in RANK_METRICS:
        assert metric(np.exp(bonafide[::-1]), np.exp(spoof)) == metric(bonafide, spoof)
    assert metrics.min_cllr(bonafide, spoof) <= metrics.cllr(bonafide, spoof) + 1e-9
    assert metrics.min_dcf(bonafide, spoof) <= metrics.act_dcf(bonafide, spoof) + 1e-9


def test_a_perfect_countermeasure_leaves_the_verifiers_cost():
    asv, scores = metrics.AsvErrors(0.02, 0.04, 0.6), ([2, 3], [0, 1])
    floor = 0.9405 * 0.02 + 0.095 * 0.04
    assert metrics.min_tdcf(*scores, asv) == pytest.approx(floor / (floor + 0.3))
    assert metrics.min_tdcf_legacy(*scores, asv) == 0
    assert metrics.min_adcf([4, 5], [0, 1], [2, 3]) == 0
    assert metrics.teer(*scores, [4, 5], [0, 1], [4, 6]) == 0


def test_useless_systems_cost_one():
    for cost in (metrics.min_tdcf, metrics.min_tdcf_legacy):
        assert cost([0, 0], [0], metrics.ASVSPOOF5_ASV) == pytest.approx(1)
    assert metrics.min_adcf([0], [0], [0]) == pytest.approx(1)


def test_the_verifier_accepts_at_its_equal_error_threshold():
    assert metrics.asv_errors([1, 3], [0, 2], [0, 1, 5, 6]) == metrics.AsvErrors(0, 0.5, 0.75)


def test_a_reversed_verifier_is_refused():
    with pytest.raises(UnspoofError, match="reversed"):
        metrics.min_tdcf([1], [0], metrics.AsvErrors(0.99, 0.99, 0.5))


@pytest.mark.parametrize("seed", range(3))
def test_teer_equals_a_search_of_every_pair_of_thresholds(seed):
    scores = normal(seed, 1.5, 0, 2, 0, 1.5, size=30)
    countermeasure = [(miss, 1 - caught) for miss, caught in rates(*scores[:2])]
    pairs = []
    for m, n, s in ((m, 1 - n, 1 - s) for m, n, s in rates(*scores[2:])):
        gaps = [abs(p + (1 - p) * m - (1 - p) * n / 2 - f * s / 2) for p, f in countermeasure]
        miss, accept = countermeasure[np.argmin(gaps)]
        if m < (n + s) / 2 and s > 0 and miss < 1:
            pairs.append((abs(n / s - accept / (1 - miss)), s * accept))
    assert metrics.teer(*scores) == pytest.approx(min(pairs, key=lambda pair: pair[0])[1])


def test_the_interval_equals_that_of_a_plain_bootstrap():
    rng, scores = np.random.default_rng(1), normal(0, 2, 0, size=1500)
    plain = [metrics.eer(*(rng.choice(s, len(s)) for s in scores)) for _ in range(600)]
    expected = np.quantile(plain, [0.025, 0.975])
    assert metrics.eer_interval(*scores) == pytest.approx(expected, abs=0.003)


def test_speakers_who_differ_widen_the_interval():
    speakers = np.repeat(np.arange(10), 100)
    scores = [s + np.linspace(-2, 2, 10)[speakers] for s in normal(0, 2, 0, size=1000)]
    by_speaker = metrics.eer_interval(*scores, (speakers, speakers[::-1]))
    assert np.ptp(by_speaker) > 2 * np.ptp(metrics.eer_interval(*scores))
    assert metrics.resampling_unit((speakers, speakers)) == "speaker"
    assert metrics.resampling_unit((speakers, speakers % 9)) == "file"


def test_few_trials_without_an_error_do_not_prove_zero():
    assert metrics.eer_interval(np.ones(20), np.zeros(50)) == pytest.approx((0, 0.139), abs=1e-3)


def test_one_spoof_proves_nothing_wherever_it_falls():
    for spoof in (1.5, 97.5):
        low, high = metrics.eer_interval(np.arange(100), [spoof])
        assert low < 0.051 and high > 0.949


@pytest.mark.parametrize("speakers", [None, (np.arange(200) % 20,) * 2])
def test_pairing_finds_a_gap_that_the_intervals_hide(speakers):
    live, fake = normal(0, 1.5, 0)
    better, worse = (live + 0.25, fake), (live, fake)
    intervals = [metrics.eer_interval(*system, speakers) for system in (better, worse)]
    assert all(a[0] < b[1] for a, b in itertools.permutations(intervals))
    gap = metrics.eer_difference(better, worse, speakers)
    assert gap.low <= gap.estimate <= gap.high < 0
    assert gap.p_value < 0.05
    assert metrics.eer_difference(worse, worse, speakers) == metrics.Difference(0, 0, 0, 1)


def test_runs_of_one_system_are_averaged():
    live, fake = normal(0, 1.5, 0)
    runs = np.array([live, live + 9]), np.array([fake, fake])  # The second makes no error.
    assert metrics.eer_difference((live, fake), runs).estimate == metrics.eer(live, fake) / 2
    assert metrics.eer_interval(*runs) == (0, 1)  # Two such runs say nothing of a third.
    assert metrics.eer_interval([live, live], [fake, fake]) == metrics.eer_interval(live, fake)


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "gain", "least", "most"), [(3, 0, 0, 5), (5, 0.8, 30, 40)])
def test_the_luck_of_seeds_is_not_called_a_difference(seeds, gain, least, most):
    rng, (live, fake) = np.random.default_rng(0), normal(0, 1.5, 0, size=100)

    def system(gain):
        return live + rng.normal(gain, 0.3, (seeds, 1)), np.tile(fake, (seeds, 1))

    gaps = [metrics.eer_difference(system(gain), system(0)) for _ in range(40)]
    assert least <= sum(gap.high < 0 or gap.low > 0 for gap in gaps) <= most
