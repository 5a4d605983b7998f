"""What `CRITIC_ONLY` hides never reaches the actor. Also, a batch acts as its rows would."""

import shutil

import numpy as np
import pytest
from gymnasium.spaces import flatten
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError, load_policy
from ppo.tools.export import export, open_model
from tests.acting.policies import collected
from tests.runs import TINY, agent, in_file, train, weights
from tests.shaping_toys import Secret

SECRET = TINY | {"ENV_ID": in_file("shaping", "Secret"), "CRITIC_ONLY": ["a secret", "c secret"], "NUM_ITERATIONS": 2}
EVERYTHING = {"ENV_KWARGS": {"images": True}, "CRITIC_ONLY": ["a secret", "c secret", "a secret picture"]}
EVERYTHING |= {"FRAME_STACK": 2, "RECURRENT": "gru", "RECURRENT_UNITS": 4, "CONV_LAYERS": [[2, 3, 2]]}


def observations(images, count=4):
    """The task's observation space, with or without its images, and some members of it."""
    space = Secret(images).observation_space
    space.seed(0)
    return space, [space.sample() for _ in range(count)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs"), **SECRET)


@pytest.fixture(scope="module")
def combined(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs"), **SECRET | EVERYTHING | {"EVAL_EVERY": 1, "EVAL_EPISODES": 1})


def test_the_secrets_move_the_value_and_never_the_action(plain):
    space, (one, other, *_) = observations(images=False)
    seen = {key: one[key] for key in ("b", "d")}
    policy = load_policy(plain.run_dir)
    flat = np.array([flatten(space, x) for x in (one, other | seen, other)], "f")
    _, distribution = plain.actor(flat)
    means = distribution.mean().numpy()
    values = plain.critic(flat).numpy()
    assert_array_equal(means[0], means[1])
    assert values[0] != values[1]
    assert (means[0] != means[2]).all()
    assert list(policy.observation_space) == ["b", "d"]
    for given in (one, other | seen, seen):
        assert_allclose(policy.act(given), means[0], atol=1e-6)
    flat_without_secrets = flatten(policy.observation_space, seen)[None].astype("f")
    _, distribution = plain.actor(flat_without_secrets)
    assert_allclose(distribution.mean(), means[:1], atol=1e-6)


@pytest.mark.slow
def test_with_stacking_memory_and_images_the_acting_loop_agrees_with_a_policy_that_is_never_told(combined, tmp_path):
    policy = load_policy(combined.run_dir)
    learner = combined._run.learner
    states = collected(combined._run.plan, learner.policy(), 3).states[:, 0]
    assert states["numbers"].shape == (3, 2 * 10)
    in_keras = combined.actor.forward({name: states[name] for name in states.dtype.names}).numpy()
    seen = [
        {"b": state["numbers"][12:15], "d": state["numbers"][18:].argmax(), "picture": state["image_0"][..., 1:]}
        for state in states
    ]
    assert_allclose([policy.act(one) for one in seen], in_keras, atol=1e-5)

    bare = shutil.copy(combined.run_dir / "policy.npz", tmp_path / "alone.npz")
    export(bare, "keras", tmp_path / "model.keras")
    given = {f"observation_{key}": np.array([value]) for key, value in seen[0].items()}
    outputs = open_model("keras", tmp_path / "model.keras")(given | {"memory": np.zeros((1, 5 + 64 + 4), "f")})
    assert_allclose(outputs["action"], in_keras[:1], atol=1e-5)


def test_a_resume_is_exact(plain, tmp_path):
    stopped = agent(tmp_path, **SECRET)
    stopped.train(lambda _: True)
    resumed = Agent.resume(stopped.run_dir, eager=True, quiet=True)
    resumed.train()
    assert_array_equal(weights(resumed), weights(plain))


def test_a_bare_policy_starts_a_run_whose_critic_learns_its_own_statistics(plain):
    made = train(**SECRET | {"INIT_FROM": str(plain.run_dir / "policy.npz"), "NUM_ITERATIONS": 1})
    assert_allclose(made.actor.standardise.mean, plain.actor.standardise.mean, atol=1e-3)
    assert_allclose(made.critic.standardise.inverse_std[:2], 1 / 5.2, rtol=0.5)  # Uniform from -9 to 9.
    with pytest.raises(InputError, match="actor sees b"):
        train(**SECRET | {"INIT_FROM": str(plain.run_dir), "CRITIC_ONLY": ["a secret", "b"]})


@pytest.mark.parametrize(
    ("names", "message"), [(["a secrt"], "Did you mean a secret"), (["a secret", "b", "c secret", "d"], "every key")]
)
def test_keys_that_cannot_be_hidden_are_refused(names, message):
    with pytest.raises(InputError, match=message):
        agent(**SECRET | {"CRITIC_ONLY": names})


@pytest.mark.slow
def test_a_batch_acts_as_its_rows_would_each_with_its_own_memory(combined):
    space, given = observations(images=True, count=9)
    batched = load_policy(combined.run_dir)
    alone = [load_policy(combined.run_dir) for _ in range(3)]
    for t in range(3):
        rows = given[3 * t : 3 * t + 3]
        is_start = [t == 2, False, False]
        if is_start[0]:
            alone[0].reset()
        batch = concatenate(space, rows, create_empty_array(space, 3)) if t else rows
        actions = batched.act_batch(batch, is_start=is_start)
        assert_allclose(actions, [policy.act(row) for policy, row in zip(alone, rows, strict=True)], atol=1e-6)
        assert actions in batch_space(batched.action_space, 3)
    with pytest.raises(InputError, match="remembers 3 episodes"):
        batched.act_batch(given[:2])


def test_a_batch_of_arrays_is_checked(trained):
    policy = load_policy(trained.run_dir)
    batch = np.random.default_rng(0).normal(size=(5, 3))
    np.testing.assert_allclose(policy.act_batch(batch), [policy.act(row) for row in batch], atol=1e-6)
    assert len(np.unique(policy.act_batch(np.zeros((5, 3)), stochastic=True, rng=np.random.default_rng(0)))) == 5
    with pytest.raises(InputError, match="has shape"):
        policy.act_batch(batch[0])
