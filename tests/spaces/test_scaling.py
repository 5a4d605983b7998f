"""Images are stretched to their space's bound, and unbounded integers are not rescaled. Old policies are exempt."""

import json
import shutil

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, load_policy
from ppo.spaces import ObservationError, Spaces
from ppo.tools.export import export, open_model
from tests.acting.policies import roll_out
from tests.hard_toys import Grid
from tests.runs import ROOT, hard_toy, train, weights

DATA = ROOT / "tests" / "data"
GRIDS = np.eye(64, dtype=np.uint8).reshape(64, 8, 8)


@pytest.mark.slow
@pytest.mark.long
def test_a_grid_of_0_and_1_learns_exactly_as_one_of_0_and_255(tmp_path):
    params = {"ENV_ID": hard_toy("Grid"), "NUM_ITERATIONS": 10, "ACTOR_LR": 3e-3}
    ones = train(tmp_path, **params)
    full = train(**params, ENV_KWARGS={"lit": 255})
    assert_array_equal(weights(ones), weights(full))
    export(ones.run_dir, "onnx", tmp_path / "grid.onnx")
    (actions,) = open_model("onnx", tmp_path / "grid.onnx")({"observation": GRIDS}).values()
    assert np.mean(actions == np.arange(64) // 32) > 0.9


def test_a_picture_that_breaks_a_low_bound_is_not_stretched_and_never_wraps_around():
    assert roll_out(1, lambda: Grid(lit=200, bound=1)).states["image_0"].max() == 200
    with pytest.raises(ObservationError, match="holds 2, above its space's bound of 1"):
        Spaces(Grid().observation_space, spaces.Discrete(2)).frames([2 * GRIDS[0]])


@pytest.mark.parametrize(
    ("low", "high", "dtype", "actions"),
    [
        (0, np.inf, np.int32, [0, 1, 4]),
        (-np.inf, np.inf, np.int64, [-3, 0, 3]),
        (-np.inf, np.inf, np.int8, [-3, 0, 3]),
        (0, 2**31 - 1, np.int32, [0, 1, 4]),
        (0, 254, np.uint8, [0, 127, 254]),
    ],
)
def test_an_unbounded_box_of_integers_is_not_rescaled(low, high, dtype, actions):
    made = Spaces(spaces.Discrete(2), spaces.Box(low, high, (1,), dtype))
    for one in (made, Spaces.from_snapshot(made.snapshot())):
        assert one.actions.to_env(np.float32([[-3], [0], [3]])).ravel().tolist() == actions


def test_a_policy_of_format_1_keeps_its_scaling_of_integers():
    stored = Spaces(spaces.Discrete(2), spaces.Box(0, np.inf, (1,), np.int32)).snapshot()
    del stored["scaling"], stored["action"]["bounded_above"]
    assert Spaces.from_snapshot(stored).actions.to_env(np.zeros((1, 1))) == 2**30


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_run_on_a_grid_acts_resumes_and_is_started_from_as_it_was(version, tmp_path):
    run = shutil.copytree(DATA / f"format-{version}-grid", tmp_path / "Grid" / "sample")
    expected = json.loads((DATA / f"format-{version}.json").read_text())

    def logits(policy):
        return np.concatenate([policy.see(grid, None) for grid in GRIDS[::16]])

    assert_allclose(logits(load_policy(run)), expected["grid logits"], atol=1e-6)
    params = json.loads((run / "run_config.json").read_text())
    started = Agent(params | {"init from": str(run)}, Grid, train_history_path=False)
    loaded = Agent(params, Grid, is_evaluate=True, train_history_path=tmp_path)
    for made in (started, loaded):
        assert_allclose(logits(made._run.learner.policy()), expected["grid logits"], atol=1e-6)
    resumed = Agent.resume(run, Grid, changes={"NUM_ITERATIONS": 4}, quiet=True)
    resumed.train()
    policy = load_policy(run)
    assert policy.spaces.observations.images["image_0"].gain == {1: 1, 2: 255}[version]
    # It explores with other noise than the unbroken run did, so it goes the same way, but not to the same digits.
    unbroken = np.array(expected["grid logits of the unbroken run"])
    distance_to_go = np.abs(unbroken - expected["grid logits"]).max()
    assert_allclose(logits(policy), unbroken, atol=distance_to_go / 10)
