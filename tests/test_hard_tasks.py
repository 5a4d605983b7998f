"""Memory, cameras, masks, mixed actions and users' own networks: each learns, and they work together."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError, load_policy, load_trajectories
from ppo.base.backend import keras
from ppo.learning.minibatches import padded
from ppo.tools.collect import collect
from ppo.tools.collect_options import Options
from ppo.tools.export import FORMATS, export, open_model
from tests import own_networks
from tests.acting.policies import collected
from tests.hard_toys import Errand, Everything
from tests.runs import ROOT, agent, hard_toy, log, toy, train, weights

pytestmark = pytest.mark.slow

QUICK = {"NUM_ENVS": 16, "EPISODE_STEPS": 512, "NUM_TRAIN_EPOCHS": 4, "MINIBATCH_SIZE": 128, "ACTOR_LR": [5e-3, 0]}
OWN = f"{ROOT / 'tests' / 'own_networks.py'}:"
COMBINED = {
    "ours": {"RECURRENT": "lstm", "RECURRENT_UNITS": 8, "SEQUENCE_LENGTH": 5, "FRAME_STACK": 2, "LAYER_NORM": True},
    "own": {"RECURRENT": "gru", "RECURRENT_UNITS": 8, "SEQUENCE_LENGTH": 4, "ACTOR_BODY": OWN + "Subclassed"},
}


def score(made, episodes=40):
    return made.test(episodes, render=False)["mean"]


@pytest.mark.parametrize(
    "lag", [{}, pytest.param({"MAX_POLICY_LAG": 1, "NUM_WORKERS": 1, "NUM_ITERATIONS": 100}, marks=pytest.mark.long)]
)
@pytest.mark.long
def test_a_cue_is_recalled_ten_steps_later(lag):
    params = {"RECURRENT": "gru", "RECURRENT_UNITS": 16, "SEQUENCE_LENGTH": 32, "LAMBDA": 1, "NUM_ITERATIONS": 50}
    assert score(train(ENV_ID=hard_toy("Recall"), **QUICK | params | lag)) == 1


def test_stacked_frames_recall_a_cue_too():
    assert score(train(ENV_ID=hard_toy("Recall"), FRAME_STACK=11, NUM_ITERATIONS=20, **QUICK)) == 1


@pytest.mark.long
def test_a_task_seen_only_through_pixels_is_solved_and_a_collection_of_it_teaches_another_run(tmp_path):
    params = {"ENV_ID": hard_toy("Spot"), "ENV_KWARGS": {"channels_first": True}} | QUICK | {"ACTOR_LR": [2e-3, 0]}
    made = train(tmp_path, NUM_ITERATIONS=12, **params)
    assert score(made) == 1
    collect(Options(str(made.run_dir)), tmp_path / "spots", episodes=250)
    assert score(agent(PRETRAIN_FROM=str(tmp_path / "spots"), **params)) > 0.9


@pytest.mark.long
def test_a_task_that_needs_memory_masks_and_mixed_actions_is_solved(tmp_path):
    params = {"RECURRENT": "lstm", "RECURRENT_UNITS": 16, "SEQUENCE_LENGTH": 8, "NUM_ITERATIONS": 40}
    policy, env = load_policy(train(tmp_path, ENV_ID=hard_toy("Errand"), **QUICK | params).run_dir), Errand()
    for seed in range(20):  # As a user would. Forgetting the cue scores 0 at best, and knowing it 1.
        (observation, info), is_over = env.reset(seed=seed), False
        policy.reset()
        while not is_over:
            observation, reward, is_over, _, info = env.step(policy.act(observation, action_mask=info["action_mask"]))
        assert reward > 0.9
    with pytest.raises(InputError, match="Pass action_mask"):
        policy.act(observation)


def test_masked_choices_leave_the_entropy_and_the_loss(tmp_path):
    losses = log(train(tmp_path, ENV_ID=hard_toy("Errand"), ACTOR_LR=0, LOG_STD=0, NUM_ITERATIONS=1).run_dir, "loss")
    assert losses.entropy[0] == pytest.approx(np.log(2) + 1.41894, abs=1e-3)  # Two tools of four, and a unit Gaussian.
    assert abs(losses.approx_kl[0]) < 1e-9


@pytest.fixture(scope="module", params=COMBINED)
def combined(request, tmp_path_factory):
    """The learner's rate starts after two iterations. Its weights are far from their tame first values."""
    params = {"ENV_ID": hard_toy("Everything"), "EPISODE_STEPS": 48, "MINIBATCH_SIZE": 20, "SAVE_EVERY": 1}
    params |= {"ACTOR_LR": [0, 0.02, 48, 96], "EVAL_EVERY": 4, "EVAL_EPISODES": 1, "NUM_WORKERS": 1}
    params |= {"WRAPPERS": [hard_toy("Doubled")]} | COMBINED[request.param]
    made, rng = agent(tmp_path_factory.mktemp("runs"), **params), np.random.default_rng(0)
    for variable in made.actor.trainable_variables:
        variable.assign_add(rng.normal(0, 0.1, variable.shape))
    made.train()
    return made


def test_workers_and_the_learner_agree_on_every_probability(combined):
    losses = log(combined.run_dir, "loss")
    assert_allclose(losses.approx_kl[:2], 0, atol=1e-9)
    assert (losses.approx_kl[2:] > 1e-4).all()
    if not combined.config.actor_body:
        counts = [sum(np.prod(v.shape) for v in net.trainable_variables) for net in (combined.actor, combined.critic)]
        assert combined._run.plan.weight_counts == tuple(counts)


def test_workers_and_the_learner_agree_on_the_critics_memory(combined):
    learner = combined._run.learner
    rollout = collected(combined._run.plan, learner.policy(), 12)
    assert rollout.states["image_0"].dtype == np.uint8
    assert rollout.dones[:-1].any()
    unrolled = combined.critic(padded(rollout.states.T.ravel(), 48), length=12)[:, 0]
    assert_allclose(learner.values(rollout.states.T.ravel()), unrolled, atol=1e-4)


def test_a_resume_goes_on_with_the_same_memories(combined, tmp_path):
    copy = shutil.copytree(combined.run_dir, tmp_path / "copy")
    resumed = Agent.resume(copy, checkpoint="2", changes={"NUM_WORKERS": 0}, quiet=True)
    resumed.train()
    assert_array_equal(weights(resumed), weights(combined))


def test_a_collection_holds_mixed_actions_and_their_masks(combined, tmp_path):
    collect(Options(str(combined.run_dir), stochastic=True, epsilon=0.3), tmp_path, episodes=3)
    for episode in load_trajectories(tmp_path):
        env = Everything()
        env.reset(seed=int(episode["seed"]))
        for step in list(episode["steps"].as_numpy_iterator())[:-1]:
            assert_array_equal(step["action_mask"], env.action_masks())
            assert np.isfinite(step["log_prob"])
            assert 2 * env.step((step["action"]["0"], step["action"]["1"]))[1] == pytest.approx(step["reward"])


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_exports_it(combined, kind, tmp_path):
    out = tmp_path / f"model{FORMATS[kind][1]}"
    if kind == "c" or (kind == "keras" and combined.config.actor_body):
        with pytest.raises(InputError, match="images" if kind == "c" else "not Keras's own"):
            export(combined.run_dir, kind, out)
    else:
        export(combined.run_dir, kind, out)
        model, policy, env = open_model(kind, out), load_policy(combined.run_dir), Everything()
        observation, frames = env.reset(seed=77)[0], combined.config.frame_stack
        size = (frames - 1) * (2 + 2 * 9 * 8) + (16 if combined.config.recurrent == "lstm" else 8)
        memory = np.zeros((1, size), "f")
        for _ in range(6):
            inputs = {f"observation_{name}": value[None] for name, value in observation.items()}
            outputs = model(inputs | {"action_mask": np.float32([env.action_masks()]), "memory": memory})
            action, memory = policy.act(observation, action_mask=env.action_masks()), outputs["next_memory"]
            assert_array_equal(outputs["action_0"][0], action[0])
            assert_array_equal(outputs["action_1_valves"][0], action[1]["valves"])
            assert_allclose(outputs["action_1_arm"][0], action[1]["arm"], atol=1e-4)
            observation = env.step(action)[0]


@pytest.mark.long
def test_a_network_passed_from_python_learns_and_is_kept_whole(tmp_path):
    params = {"ENV_ID": toy("Cue"), "EXP_NAME": "own", "SEED": 1, "TOTAL_STEPS": 6000, "EPISODE_STEPS": 256}
    params |= {"ACTOR_LR": [0.01, 0], "NUM_WORKERS": 0}
    bodies = {"actor_body": own_networks.stock, "critic_body": own_networks.stock}
    made = Agent(params, train_history_path=tmp_path, quiet=True, **bodies)
    assert_array_equal(weights(made), weights(Agent(params, train_history_path=False, **bodies)))
    made.train()
    assert_allclose(load_policy(made.run_dir).act([1]), [-0.5, 0.5], atol=0.15)
    export(made.run_dir, "keras", tmp_path / "own.keras")
    assert_allclose(keras.saving.load_model(tmp_path / "own.keras")(np.ones((1, 1))), [[-0.5, 0.5]], atol=0.15)
    with pytest.raises(InputError, match="Pass it again, as actor_body"):
        Agent.resume(made.run_dir)
    assert_array_equal(weights(Agent.resume(made.run_dir, **bodies)), weights(made))


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"ACTOR_BODY": OWN + "not_flat"}, "one tensor"),
        ({"CRITIC_BODY": OWN + "stok"}, 'CRITIC_BODY.*"stok".*stock'),
        ({"ACTOR_BODY": "networks.py"}, "ACTOR_BODY must name a function"),
        ({"RECURRENT": "gru", "PRETRAIN_FROM": "."}, "PRETRAIN_FROM cannot fit a RECURRENT"),
        ({"DEVICE": "gpu:7"}, "DEVICE is gpu:7, but TensorFlow sees only cpu:0"),
    ],
)
def test_what_cannot_work_is_refused_by_name_before_a_folder_is_made(params, words, tmp_path):
    with pytest.raises(InputError, match=words):
        train(tmp_path, **params)
    assert not list(tmp_path.iterdir())


def test_one_network_cannot_serve_as_both_bodies():
    shared = keras.layers.Dense(4)
    with pytest.raises(InputError, match="share weights"):
        Agent({"ENV_ID": "Pendulum-v1"}, train_history_path=False, actor_body=shared, critic_body=shared).train()
