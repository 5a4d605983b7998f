"""`ppo collect`: what it records, who can read that, and a collection that is added to."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow_datasets as tfds
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ppo import InputError, load_trajectories
from ppo.base.backend import tf
from ppo.envs import EnvSource, probe
from ppo.playing import Player, likelihood
from ppo.tools.collect import collect
from ppo.tools.collect.resolving import resolve
from ppo.tools.collect_options import Options
from ppo.trajectories.catalogue import Catalogue
from tests.acting.policies import fixed_policy
from tests.killing import wait_until
from tests.runs import ROOT, TINY, toy, train


def as_lists(dataset):
    """Each episode with its steps stacked."""
    episodes = [episode | {"steps": episode["steps"].batch(10_000).get_single_element()} for episode in dataset]
    return tf.nest.map_structure(lambda tensor: tensor.numpy().tolist(), episodes)


@pytest.mark.pybullet
def test_a_hopper_episode_replays_in_the_reference(tmp_path):
    run = str(ROOT / "runs" / "HopperBulletEnv-v0" / "pretrained")
    collect(Options(run, stochastic=True, epsilon=0.3, max_episode_steps=60), tmp_path, steps=100, seed=8)
    episodes = as_lists(load_trajectories(tmp_path))
    env = gymnasium.make("HopperBulletEnv-v0")
    env.reset()  # Its very first episode is unlike any other.
    assert [episode["seed"] for episode in episodes][:2] == [8, 9]
    for episode in episodes:
        steps = episode["steps"]
        first, _ = env.reset(seed=episode["seed"])
        outcomes = [env.step(np.float32(action)) for action in steps["action"][:-1]]
        observations, rewards, terminated, _, _ = zip(*outcomes, strict=True)
        assert_array_equal(steps["observation"], [first, *observations])
        assert_array_equal(steps["reward"][:-1], np.float32(rewards))
        assert steps["is_terminal"] == [False, *terminated]
        assert steps["is_first"] == steps["is_last"][::-1] == [True] + [False] * len(rewards)


@pytest.mark.parametrize(("actions", "observations"), [("multi-discrete", "dict"), ("unbounded", "float64")])
def test_tensorflow_datasets_and_plain_tf_data_read_the_same(actions, observations, tmp_path):
    options = Options(
        toy("Oracle"),
        env=toy("Cue"),
        changes={"env.actions": actions, "env.observations": observations, "policy.actions": actions},
    )
    for episodes in (3, 2):
        collect(options, tmp_path, episodes=episodes, episodes_per_file=2)
    builder = tfds.builder_from_directory(tmp_path)
    theirs = sorted(as_lists(builder.as_dataset(split="train")), key=lambda episode: episode["episode_id"])
    np.testing.assert_equal(theirs, as_lists(load_trajectories(tmp_path)))
    assert [(episode["seed"], episode["score"]) for episode in theirs] == [(seed, 0) for seed in range(5)]
    assert theirs[0]["steps"]["discount"] == [0, 0]

    records = tf.data.TFRecordDataset(sorted(map(str, tmp_path.glob("*.tfrecord-*"))))
    features = [tf.train.Example.FromString(record.numpy()).features.feature for record in records]
    assert [list(feature["steps/is_terminal"].int64_list.value) for feature in features] == [[0, 1]] * 5
    if observations == "dict":
        cues = [int(np.random.default_rng(seed).integers(2)) for seed in range(5)]
        assert [feature["steps/observation/cue"].int64_list.value[0] for feature in features] == cues


@pytest.mark.slow
def test_a_killed_collection_goes_on_and_workers_change_nothing(tmp_path):
    out = tmp_path / "killed"
    options = Options("random", env="CartPole-v1")
    flags = ["--policy", "random", "--env", "CartPole-v1", "--out", out, "--episodes-per-file", "7", "--workers", "2"]
    first = subprocess.Popen([sys.executable, "-m", "ppo", "collect", *flags, "--episodes", "1000000"])
    wait_until(lambda: len(list(out.glob("*.tfrecord-*"))) > 2)
    first.kill()
    first.wait()
    before = {path: path.read_bytes() for path in out.glob("*.tfrecord-*")}
    collect(options, out, episodes=3)
    assert {path: path.read_bytes() for path in before} == before
    episodes = as_lists(load_trajectories(out))
    collect(options, tmp_path / "whole", episodes=len(episodes))
    assert episodes == as_lists(load_trajectories(tmp_path / "whole"))

    metadata = json.loads((out / "collection.json").read_text())
    scores = [episode["score"] for episode in episodes]
    assert metadata["score"] == pytest.approx(
        {"mean": np.mean(scores), "std": np.std(scores), "min": min(scores), "max": max(scores)}
    )
    assert metadata["steps"] == sum(scores)


def test_a_kill_between_listing_a_shard_and_placing_it_loses_nothing(tmp_path, monkeypatch):
    options = Options("random", env="CartPole-v1")
    replace = Path.replace

    def exit_before_placing_a_shard(old, new):
        if ".tfrecord" in str(new):
            sys.exit()
        return replace(old, new)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", exit_before_placing_a_shard)
        collect(options, tmp_path, episodes=2)
    assert as_lists(load_trajectories(tmp_path)) == []
    collect(options, tmp_path, episodes=1)
    assert [episode["seed"] for episode in as_lists(load_trajectories(tmp_path))] == [0, 1, 2]


def test_another_environment_is_refused_and_a_damaged_shard_is_named(tmp_path):
    collect(Options("random", env="Pendulum-v1"), tmp_path, episodes=2, episodes_per_file=1)
    with pytest.raises(InputError, match="Choose another --out"):
        collect(Options("random", env="Pendulum-v1", changes={"g": 1}), tmp_path, episodes=1)
    shard = tmp_path / "trajectories-train.tfrecord-00001"
    content = shard.read_bytes()
    shard.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(InputError, match=f"{shard} is damaged"):
        load_trajectories(tmp_path)


def log_probs(actions, has_policy=True, **options):
    """Sixty actions of this kind, from a policy whose outputs are all 0.5, and the log probability of each."""
    spaces = probe(EnvSource.find(toy("Cue"), {"actions": actions}, None))[0]
    player = Player(spaces, fixed_policy(spaces, output=0.5) if has_policy else None, **options)
    player.start(0)
    turns = [player.act([0], None) for _ in range(60)]
    return np.array([turn.action for turn in turns]), likelihood.log_probs(player, turns)


def test_log_probabilities_are_those_of_the_actions_as_stored():
    taken, found = log_probs("box", stochastic=True)
    normal = stats.norm(1, 2)  # The bounds are -2 and 2.
    expected = np.select([taken == 2, taken == -2], [normal.logsf(2), normal.logcdf(-2)], normal.logpdf(taken))
    assert_allclose(found, expected.sum(axis=1), atol=1e-5)
    taken, found = log_probs("discrete", epsilon=0.6)
    assert_allclose(np.exp(found), np.where(taken == -1, 0.4 + 0.2, 0.2))
    taken, found = log_probs("box", epsilon=0.5)
    assert_allclose(np.exp(found), np.where(taken[:, 0] == 1, 0.5, 0.5 / 16))
    assert_allclose(np.exp(log_probs("multi-binary", has_policy=False)[1]), 1 / 8)


def test_set_finds_its_config_or_asks(tmp_path):
    (tmp_path / "env.yml").write_text("observations: dict\nactions: box")
    options = {"policy": toy("Oracle"), "env": toy("Cue"), "env_config": tmp_path / "env.yml"}
    job, _ = resolve(Options(**options, changes={"observations": "box", "policy.actions": "box"}))
    assert job.source.kwargs == {"observations": "box", "actions": "box"}
    assert job.policy_kwargs == {"actions": "box"}
    with pytest.raises(InputError, match=r"env\.gain or policy\.gain"):
        resolve(Options(**options, changes={"gain": 1}))


@pytest.mark.parametrize("key", ["g", "env.g", "ENV.g"])
def test_a_set_argument_is_not_undone_by_the_runs_curriculum(key, tmp_path):
    run = train(tmp_path, **TINY, NUM_ITERATIONS=1, CURRICULUM={"g": [1, 9]}).run_dir
    job, _ = resolve(Options(str(run), changes={key: 3}))
    assert job.source.kwargs["g"] == 3
    assert job.source.attributes == {}


@pytest.mark.slow
@pytest.mark.pybullet
def test_assets_are_found_beside_pybullets_own(script, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "mine.urdf").write_text('<robot name="mine"><link name="base"/></robot>')
    (tmp_path / "task.py").write_text("""
import gymnasium, pybullet, pybullet_data
def make():
    pybullet.connect(pybullet.DIRECT)
    pybullet.loadURDF("mine.urdf")
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath())
    pybullet.loadURDF("plane.urdf"), pybullet.loadURDF("mine.urdf")
    return gymnasium.make("CartPole-v1")
""")
    arguments = ["--policy", "random", "--env", "task.py:make", "--out", "out", "--episodes", 1]
    script("collect", *arguments, status=2)
    assert '"seed": 0' in script("collect", *arguments, "--assets", "models", "--debug").stdout


def test_a_box_of_booleans_comes_back_as_it_was(tmp_path):
    collect(Options("random", env=toy("Switches")), tmp_path, episodes=1)
    assert Catalogue.read(tmp_path).spaces.observations.space == gymnasium.spaces.Box(0, 1, (2,), bool)
