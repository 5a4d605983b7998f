"""A user's layers keep their penalties and constraints, as under Keras's `fit`."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import Agent, losses
from ppo.base.backend import tf
from tests.runs import SHORT

HEAVY = keras.regularizers.L2(1e4)
"""It outweighs the task's own loss."""
START = {
    "kernel_initializer": keras.initializers.RandomUniform(-1, 1, seed=1),
    "bias_initializer": keras.initializers.RandomUniform(-1, 1, seed=2),
}
RATE = 0.01
STEPS = 4


class PullsToThree(keras.layers.Dense):
    def call(self, inputs):
        self.add_loss(1e4 * keras.ops.sum(keras.ops.square(self.kernel - 3)))
        return super().call(inputs)


def trained(role, layer, eager=True, **params):
    """The layer, after `STEPS` gradient steps as a network's body."""
    rates = {"ACTOR_LR": RATE, "CRITIC_LR": RATE, "MAX_GRAD_NORM": None}
    params = SHORT | rates | {"NUM_ITERATIONS": 1, "NUM_TRAIN_EPOCHS": 1} | params
    Agent(params, train_history_path=False, quiet=True, eager=eager, **{f"{role}_body": layer}).train()
    return layer


def fitted(layer):
    """The layer, after as many steps of `fit` on nothing but its penalties."""
    model = keras.Sequential([layer])
    model.compile(keras.optimizers.Adam(RATE), lambda _, outputs: 0 * outputs, run_eagerly=True)
    model.fit(np.ones((STEPS, 3)), np.ones((STEPS, 4)), batch_size=1, verbose=0)
    return layer


@pytest.mark.parametrize("role", ["actor", "critic"])
@pytest.mark.parametrize(
    ("kind", "options", "weight"),
    [
        (keras.layers.Dense, {"kernel_regularizer": HEAVY}, "kernel"),
        (keras.layers.Dense, {"bias_regularizer": HEAVY}, "bias"),
        (PullsToThree, {}, "kernel"),
    ],
)
def test_a_penalty_moves_its_weight_as_under_fit(role, kind, options, weight):
    ours = trained(role, kind(4, **START, **options))
    theirs = fitted(kind(4, **START, **options))
    assert_allclose(getattr(ours, weight).numpy(), getattr(theirs, weight).numpy(), atol=1e-4)


@pytest.mark.parametrize("role", ["actor", "critic"])
@pytest.mark.parametrize("eager", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_penalty_on_the_activity_silences_the_layer(role, eager):
    layer = keras.layers.Dense(4, activity_regularizer=HEAVY, **START)
    trained(role, layer, eager, NUM_TRAIN_EPOCHS=12, ACTOR_LR=0.1, CRITIC_LR=0.1)
    assert np.abs(layer.kernel.numpy()).max() < 0.15


@pytest.mark.parametrize("role", ["actor", "critic"])
def test_constraints_hold_after_training(role):
    rules = {"kernel_constraint": keras.constraints.UnitNorm(), "bias_constraint": keras.constraints.NonNeg()}
    layer = trained(role, keras.layers.Dense(4, **START, **rules))
    assert_allclose(np.linalg.norm(layer.kernel.numpy(), axis=0), 1, rtol=1e-5)
    assert layer.bias.numpy().min() >= 0


@pytest.mark.parametrize(("weights", "expected"), [([0.5, 0.5], 2 + 30), ([0.5, 0.0], 0.5 + 15)])
def test_a_short_minibatch_takes_its_share_of_the_penalties(weights, expected):
    total = losses.minibatch_loss(tf.constant([1.0, 3.0]), tf.constant(weights), [tf.constant(10.0), tf.constant(20.0)])
    assert float(total) == pytest.approx(expected)
