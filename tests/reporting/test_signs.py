"""The signs of trouble, on made-up curves of 60 iterations. `benchmarks/signs.py` has a real run for each sign."""

import numpy as np
import pytest

from ppo import Agent
from ppo.reporting.signs import SIGNS, signs_in
from ppo.run.planning import make_plan
from ppo.storage import Table

RISE = np.linspace(100, 2000, 60)
HEALTHY = {
    "approx_kl": 0.02,
    "clip_fraction": 0.2,
    "entropy": 2.0,
    "critic_loss": 0.05,
    "explained_variance": 0.9,
    "score": RISE,
    "episode_length": np.linspace(80, 900, 60),
}
PEAK = np.interp(range(60), [0, 30, 45], [0, 1, 0])
STANDING = np.minimum(20 + 50 * np.arange(60), 1000)
TROUBLES = {
    "large_updates": ({"approx_kl": 0.5}, "ACTOR_LR"),
    "much_clipping": ({"clip_fraction": 0.8}, "ACTOR_LR"),
    "small_updates": ({"approx_kl": 1e-6, "clip_fraction": 0}, "ACTOR_LR"),
    "lost_exploration": ({"entropy": -12, "score": 100, "episode_length": 80}, "LOG_STD"),
    "growing_critic_loss": ({"critic_loss": np.geomspace(0.1, 1e4, 60), "explained_variance": 0.1}, "CRITIC_LR"),
    "blind_critic": ({"explained_variance": 0.0, "score": 100, "episode_length": 80}, "GAMMA"),
    "equal_rewards": (
        {"critic_loss": 0.0, "explained_variance": 0.0, "approx_kl": 1e-6, "score": -500, "episode_length": 500},
        "CURRICULUM",
    ),
    "collapse": ({"score": 100 + 2000 * PEAK, "episode_length": 1000}, "ACTOR_LR"),
    "more_falls": (
        {
            "score": np.interp(range(60), [0, 30, 59], [100, 2000, 1200]),
            "episode_length": np.interp(range(60), [0, 30, 59], [80, 1000, 300]),
        },
        "GAMMA",
    ),
    "standing_still": ({"score": STANDING * np.linspace(1, 0.95, 60), "episode_length": STANDING}, "LOG_STD"),
}
"""For each sign, the curves that differ from the healthy ones, and the key that its warning must name."""


def warnings_on(params=None, **curves):
    """The warnings, by sign, of a run that is healthy but for these curves. Each is a constant, or 60 values."""
    plan = make_plan({"ENV_ID": "Hopper-v5", "TOTAL_STEPS": 60 * 2048} | (params or {}))
    columns = {name: np.broadcast_to(curve, 60) for name, curve in (HEALTHY | curves).items()}
    table = Table()
    found = {}
    for index in range(60):
        row = {name: column[index] for name, column in columns.items()}
        table.add(2048 * (index + 1), row)
        found.update(signs_in(table, plan.config, plan.spaces, known=found))
    return found


def test_healthy_curves_get_no_warning():
    assert warnings_on() == {}


@pytest.mark.parametrize("sign", [sign.__name__ for sign in SIGNS])
def test_each_sign_fires_alone_and_names_a_key(sign):
    curves, key = TROUBLES[sign]
    found = warnings_on(**curves)
    assert list(found) == [sign]
    assert key in found[sign]


@pytest.mark.parametrize(("at", "clipped", "is_warned"), [(30, 0.28, False), (30, 0.9, True), (0, 0.32, True)])
def test_one_huge_kl_counts_at_the_start_or_if_most_samples_moved(at, clipped, is_warned):
    is_spike = np.arange(60) == at
    found = warnings_on(approx_kl=np.where(is_spike, 3e5, 0.02), clip_fraction=np.where(is_spike, clipped, 0.2))
    assert list(found) == (["large_updates"] if is_warned else [])


@pytest.mark.parametrize("at", [0, 30])
def test_one_huge_critic_loss_counts_in_any_iteration(at):
    found = warnings_on(critic_loss=np.where(np.arange(60) == at, 1e7, 0.5))
    assert "Lower CRITIC_LR" in found["growing_critic_loss"]


def test_a_critic_that_huge_steps_killed_is_not_told_to_take_larger_ones():
    curves, _ = TROUBLES["blind_critic"]
    found = warnings_on(**curves, critic_loss=[1e7] + [0.5] * 59)
    assert "Lower CRITIC_LR" in found["growing_critic_loss"]
    assert "CRITIC_LR" not in found["blind_critic"]


def test_an_unscaled_critic_loss_may_grow_with_the_score():
    curves, _ = TROUBLES["growing_critic_loss"]
    assert warnings_on({"SCALE_REWARDS": False}, **curves) == {}
    assert "growing_critic_loss" in warnings_on({"SCALE_REWARDS": False}, **curves, score=100)


def test_updates_that_the_clip_holds_back_are_blamed_on_it():
    assert "Raise CLIP" in warnings_on(approx_kl=1e-6, clip_fraction=0.5)["small_updates"]


@pytest.mark.slow
def test_a_real_run_is_warned_once(capsys):
    params = {"ENV_ID": "CartPole-v1", "ACTOR_LR": 0.3, "NUM_ITERATIONS": 6, "SEED": 1, "NUM_WORKERS": 0}
    Agent(params | {"EVAL_EVERY": 0}, train_history_path=False, quiet=True).train()
    assert capsys.readouterr().err.count("Lower ACTOR_LR, or set TARGET_KL") == 1
