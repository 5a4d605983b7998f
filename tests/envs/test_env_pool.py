"""EnvPool's seeds and scores, on a small pool with its interface, and on the real one where that is installed."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from ppo.envs import probe
from ppo.envs.making.copies import make_env
from ppo.playing import Viewing, watch
from ppo.run.planning import make_plan
from tests.acting.policies import fixed_policy, roll_out

LIVES = 3
STEPS_A_LIFE = 2
POINTS_A_STEP = 5


class Spec:
    gen_config = dict

    def __init__(self, config):
        self.config = config


class EnvPoolMixin:
    pass


class Pool(EnvPoolMixin, VectorEnv):
    """Two rows of one game, which show the seed that the pool was made with."""

    num_envs = 2
    observation_space = single_observation_space = spaces.Box(0, np.inf, (1,))
    action_space = single_action_space = spaces.Discrete(2)

    def __init__(self, spec):
        self.spec = spec
        self.config = spec.config
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def reset(self, seed=None, options=None):
        self.age = 0
        return self.shown(), {}

    def step(self, actions):
        length = STEPS_A_LIFE * (1 if self.config["episodic_life"] else LIVES)
        self.age = (self.age + 1) % (length + 1)
        reward = 1 if self.config["reward_clip"] else POINTS_A_STEP
        ends = np.full(2, self.age == length)
        return self.shown(), np.full(2, float(reward)), ends, np.zeros(2, bool), {"env_id": np.arange(2)}

    def shown(self):
        seeds = self.config["env_seed"] or [self.config["seed"]] * 2
        return np.float32(seeds).reshape(2, 1)


def pool(**settings):
    config = {"batch_size": 2, "max_num_players": 1, "seed": 42, "env_seed": []}
    return Pool(Spec(config | {"episodic_life": True, "reward_clip": True} | settings))


def wrapped():
    return DictInfoToList(RecordEpisodeStatistics(pool()))


def scores(env=None, **params):
    source = make_plan({"ENV_ID": "mine", "ISOLATE_ENVS": False} | params, env).evaluation_source
    return watch(fixed_policy(probe(source).spaces), source, Viewing(2, render=False), None, print)["scores"]


MAKERS = pytest.mark.parametrize("make", [pool, wrapped, lambda: pool(env_seed=[1, 2])])
IS_LENT = pytest.mark.parametrize("is_lent", [False, True])


@MAKERS
@IS_LENT
def test_an_evaluation_gives_the_games_score_and_training_keeps_its_aids(make, is_lent):
    env = make() if is_lent else make
    assert scores(env) == [30, 30]  # Three lives of two steps, at 5 points.
    rollout = roll_out(2, env)
    assert rollout.rewards[:, 0].tolist() == [1, 1]
    assert rollout.dones[:, 0].tolist() == [False, True]
    assert "env_id" not in rollout.info


@MAKERS
@IS_LENT
def test_the_runs_seed_counts(make, is_lent):
    one, same, other = (roll_out(1, make() if is_lent else make, SEED=seed).states[0, 0, 0] for seed in (1, 1, 2))
    assert one == same != other


def test_lent_wrappers_keep_their_own_pool_open():
    lent = wrapped()
    own = lent.unwrapped
    scores(lent)
    assert lent.unwrapped is own
    assert not own.closed


@pytest.mark.long
def test_the_real_pool_scores_a_game_as_it_does_without_the_aids():
    pytest.importorskip("envpool")
    game = {"ENV_ID": "envpool:SpaceInvaders-v5", "ENV_KWARGS.num_envs": 2}
    source = make_plan(game | {"ENV_KWARGS.episodic_life": True, "ENV_KWARGS.reward_clip": True}).evaluation_source
    with make_env(source) as aided, make_env(make_plan(game).source) as plain:
        aided.start(3)
        plain.start(3)
        fire = np.ones(2, np.int32)
        moves = [(aided.move(fire), plain.move(fire)) for _ in range(600)]
    assert max(own.rewards.max() for own, _ in moves) >= 5  # The least that an invader is worth.
    assert all((own.rewards == other.rewards).all() for own, other in moves)
    assert all((own.terminated == other.terminated).all() for own, other in moves)


def test_the_real_pool_takes_the_seed_inside_a_wrapper():
    envpool = pytest.importorskip("envpool")

    def make():
        return RecordEpisodeStatistics(envpool.make_gymnasium("CartPole-v1", num_envs=2))

    one, same, other = (roll_out(1, make, SEED=seed).states.tolist() for seed in (1, 1, 2))
    assert one == same != other
