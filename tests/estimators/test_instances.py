import numpy as np
import pytest

from unspoof.estimators.instances import fit_instances, instance_logits, loss_and_gradient

RNG = np.random.default_rng(0)
IS_POSITIVE, WEIGHTS = np.arange(60) % 2 == 1, np.full(60, 1 / 60)
PLACES = RNG.integers(5, size=60)
BAGS = RNG.normal(size=(60, 5, 3))
BAGS[np.arange(60), PLACES, 0] += 8 * IS_POSITIVE


def test_it_learns_which_instance_makes_a_bag_positive():
    network = fit_instances(BAGS, IS_POSITIVE, WEIGHTS, 4, 1e-2, np.random.default_rng(0))
    logits = instance_logits(network, BAGS)
    assert np.array_equal(logits.max(axis=1) > 0, IS_POSITIVE)
    assert np.array_equal(logits.argmax(axis=1)[IS_POSITIVE], PLACES[IS_POSITIVE])


def test_the_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(1)
    network = fit_instances(BAGS, IS_POSITIVE, WEIGHTS, 4, 1e-2, rng, iterations=1)
    loss, gradient = loss_and_gradient(network, BAGS, IS_POSITIVE, WEIGHTS)
    for name, values in network.items():
        step = 1e-7 * rng.normal(size=values.shape)
        moved, _ = loss_and_gradient(network | {name: values + step}, BAGS, IS_POSITIVE, WEIGHTS)
        assert moved - loss == pytest.approx(np.sum(gradient[name] * step), rel=1e-3)
