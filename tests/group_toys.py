"""Several agents in one world, as a vector and as a PettingZoo environment."""

from typing import ClassVar

import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space


class Opposites(VectorEnv):
    """Each of two rows sees its own number. For four steps, both score 1 whenever their actions differ."""

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP}
    num_envs, single_observation_space, single_action_space = 2, spaces.Box(0, 1, (2,)), spaces.Discrete(2)
    observation_space, action_space = batch_space(single_observation_space, 2), batch_space(single_action_space, 2)

    def reset(self, *, seed=None, options=None):
        self.left = 4
        return np.eye(2, dtype="f"), {}

    def reward(self, actions):
        return float(actions[0] != actions[1])

    def step(self, actions):
        if not self.left:
            return self.reset()[0], np.zeros(2), np.zeros(2, bool), np.zeros(2, bool), {}
        self.left -= 1
        return (
            np.eye(2, dtype="f"),
            np.full(2, self.reward(actions)),
            np.full(2, not self.left),
            np.zeros(2, bool),
            {7: 1},
        )


class Paid(Opposites):
    def reward(self, actions):
        return np.array([1.0, 3.0])


class Drifters(VectorEnv):
    """Row i pays i a step, for 3 + i % 4 steps. What it shows wanders with its actions and with its generator."""

    single_observation_space, single_action_space = spaces.Box(-99, 99, (1,)), spaces.Box(-1, 1, (1,))

    def __init__(self, num_envs=8, mode="NextStep", forgets=()):
        self.num_envs, self.metadata, self.forgets = num_envs, {"autoreset_mode": AutoresetMode(mode)}, forgets
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space, self.rows = batch_space(self.single_action_space, num_envs), np.arange(num_envs)
        self.x, self.age, self.is_over = np.zeros((num_envs, 1), "f"), np.zeros(num_envs), np.zeros(num_envs, bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.restart(options["reset_mask"] if options else self.rows >= 0)
        return self.x, {}

    def restart(self, rows):
        self.x[rows], self.age[rows], self.is_over = self.np_random.normal(size=(rows.sum(), 1)), 0, self.rows < 0

    def step(self, actions):
        self.x += actions + self.np_random.normal(size=self.x.shape).astype("f")
        self.age += 1
        self.restart(self.is_over)
        self.is_over = is_over = self.age == 3 + self.rows % 4
        info = {"age": self.age.copy(), "is_success": self.rows % 2, "final_obs": self.x.copy()}
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            self.restart(is_over)
        return self.x, self.rows * 1.0, self.rows < 0, is_over, info

    def state_dict(self):
        return {name: getattr(self, name) for name in ("x", "age", "is_over", "np_random") if name not in self.forgets}

    def load_state_dict(self, state):
        for name, value in state.items():
            setattr(self, name, value)


class Sprinters(VectorEnv):
    """Of 400 rows, the first `quick` win their first `wins` episodes in 2 steps each. All other episodes lose in 10."""

    single_observation_space, single_action_space = spaces.Box(0, 10, (1,)), spaces.Discrete(2)
    num_envs, metadata = 400, {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, quick, wins):
        self.wins = wins * (np.arange(400) < quick)

    def reset(self, *, seed=None, options=None):
        self.age, self.wins_left = np.zeros(400, "f"), self.wins.copy()
        return self.age[:, None].copy(), {}

    def step(self, actions):
        self.age += 1
        has_won, has_lost = (self.age == 2) & (self.wins_left > 0), self.age == 10
        info = {"is_success": has_won, "final_obs": self.age[:, None].copy()}
        self.wins_left, self.age[has_won | has_lost] = self.wins_left - has_won, 0
        return self.age[:, None].copy(), has_won * 1.0, has_won | has_lost, np.zeros(400, bool), info


class Shifts(pettingzoo.ParallelEnv):
    """Agent i works from step `first[i]` to step `last[i]`, and scores 1 a step for naming its own number."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}
    possible_agents, first, last = ("a", "b", "c"), (0, 0, 1), (2, 6, 4)

    def __init__(self, render_mode=None, odd_one=False):
        self.render_mode, self.odd_one = render_mode, odd_one

    def observation_space(self, agent):
        return spaces.Discrete(3)

    def action_space(self, agent):
        return spaces.Discrete(3 + (self.odd_one and agent == "c"))

    def at_work(self):
        return [name for i, name in enumerate(self.possible_agents) if self.first[i] <= self.t < self.last[i]]

    def reset(self, seed=None, options=None):
        self.t, self.right = 0, 0
        self.agents = self.at_work()
        return {name: "abc".index(name) for name in self.agents}, {name: {} for name in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.t += 1
        self.agents, rewards = self.at_work(), {name: float(actions[name] == "abc".index(name)) for name in actions}
        self.right += sum(rewards.values())
        names = {*actions, *self.agents}
        left = {name: name not in self.agents for name in names}
        return {name: "abc".index(name) for name in names}, rewards, left, dict.fromkeys(names, False), {}

    def render(self):
        return np.full((8, 8, 3), 20 * self.right, np.uint8)


def in_turns():
    return pettingzoo.utils.parallel_to_aec(Shifts())
