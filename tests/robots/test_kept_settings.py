"""A resume gives a task the pose and the motors that its first run guessed. That must not change one bit."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_equal

from tests.robots.samples import cart, picker, written

CASES = {
    "walking": ("Walk-v0", lambda _: {"model": "a1/a1.urdf"}),
    "stairs": ("Walk-v0", lambda _: {"model": "a1/a1.urdf", "terrain": "stairs"}),
    "wheels": ("Walk-v0", lambda folder: {"model": written(folder, cart(), "cart.xml")}),
    "getting up": ("GetUp-v0", lambda _: {"model": "a1/a1.urdf"}),
    "reaching": ("Reach-v0", lambda _: {"model": "kuka_iiwa/model.urdf"}),
    "lifting": ("Lift-v0", lambda folder: {"model": written(folder, picker(), "picker.xml")}),
    "lifting with meshes": ("Lift-v0", lambda _: {"model": "franka_panda/panda.urdf"}),
}


def played(batch):
    batch.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (20, *batch.action_space.shape))
    return [batch.step(action)[:2] for action in actions]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_task_that_is_given_its_own_guesses_plays_the_same(case, tmp_path):
    name, settings_in = CASES[case]
    settings = settings_in(tmp_path)
    with closing(gymnasium.make_vec(f"ppo.robots:{name}", 2, **settings)) as first:
        task = first.unwrapped
        recorded = task.ppo_controller()["arguments"]
        kept = task.ppo_keep(recorded, names=recorded, changed=(), kwargs=settings)
        assert "stand" in kept
        with closing(gymnasium.make_vec(f"ppo.robots:{name}", 2, **settings | kept)) as second:
            assert_equal(played(first), played(second))
