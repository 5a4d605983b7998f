"""A PettingZoo `ParallelEnv` as a `Group`, with a row for each possible agent. PettingZoo itself is never imported.

A world is one such environment. A row is one agent's place in a batch, and a `Group` is an environment with several.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from ppo.base import InputError, ReturnError
from ppo.envs.adapting.attributes import Change, apply
from ppo.envs.adapting.group import Group, Kind, Shape
from ppo.envs.adapting.layers import metadata_of
from ppo.envs.adapting.returns import Result, checked_info, checked_step, fields_of
from ppo.envs.finding.ids import TURN_BASED
from ppo.spaces import MASK_KEY, modernised

Starts = dict[int, tuple[Any, Any]]
"""The observation and info of each row that has just started an episode."""
_STEP_FIELDS = "observations, rewards, terminations, truncations, infos"


def has_agents(env: Any) -> bool:
    """Whether this has PettingZoo's API, in which the spaces are methods that take an agent."""
    return callable(getattr(type(env), "action_space", None)) and callable(getattr(env, "step", None))


class Team(Group):
    """One world of several agents. Its `reset` and `step` go by rows, in the order of `possible_agents`.

    A row plays from the time that it is among the starts until a result ends its episode. Only playing rows are given
    actions and have results.
    """

    def __init__(self, env: Any, max_episode_steps: int | None, owned: bool) -> None:
        """`max_episode_steps` cuts the episodes of all agents at once. An `env` that is not `owned` is never closed."""
        if hasattr(env, "agent_iter"):  # Only a turn-based `AECEnv` has that.
            raise InputError(_refusal_of_turns(env))
        agents = list(getattr(env, "possible_agents", ()))
        if not agents:
            raise InputError("the ParallelEnv has no possible_agents. List there every agent that can appear.")
        self.env = env
        self.shape = Shape(Kind.TEAM, rows=len(agents))
        self.observation_space = _common_space(env, "observation_space", agents)
        self.action_space = _common_space(env, "action_space", agents)
        self.metadata = metadata_of(env)
        self.render_mode = getattr(getattr(env, "unwrapped", env), "render_mode", None)
        self._agents = agents
        self._max_episode_steps = max_episode_steps
        self._owned = owned
        self._at_reset: dict[str, Change] = {}
        """Attributes to set before each reset, by name."""
        self._steps = 0
        self._last_shown: dict[int, tuple[Any, Any]] = {}
        """Each row's latest observation and info."""

    def reach(self, change: Change) -> list[Any]:
        """Read, set or call an attribute of the world, and return the one result once for each agent.

        "set at reset" is only noted, for `reset` to carry out, and has no results.
        """
        if change.kind == "set at reset":
            self._at_reset[change.name] = change._replace(kind="set")
            return []
        if change.kind == "set each":
            first = change.value[0]
            if not all(np.array_equal(value, first) for value in change.value):
                raise InputError(f"the agents of one world share its {change.name}. Give them the same value.")
            change = Change("set", change.name, first)
        return [apply(self.env, change)] * self.shape.rows

    def reset(self, *, seed: int | None = None, options: Any = None) -> Starts:  # type: ignore[override]
        """Reset the world, and return the first observation and info of each agent that is there from the start."""
        for change in self._at_reset.values():
            self.reach(change)
        observations, infos = _by_agent(self.env.reset(seed=seed), "reset", "observations, infos")
        self._steps = 0
        self._last_shown = {}
        starts = self._starts(observations, infos, leave_out=set())
        if not starts:
            raise ReturnError("no agent is in both `agents` and the observations")
        return starts

    def step(self, actions: dict[int, Any]) -> tuple[dict[int, Result], Starts]:  # type: ignore[override]
        """Take an action for each playing row. Returns a result for each of those, and the rows that have joined."""
        by_agent = {self._agents[row]: action for row, action in actions.items()}
        returned = _by_agent(self.env.step(by_agent), "step", _STEP_FIELDS)
        observations, _, terminations, truncations, infos = returned
        self._steps += 1
        is_out_of_time = self._steps == self._max_episode_steps
        results = {row: self._result(row, returned, is_out_of_time) for row in actions}
        if is_out_of_time:
            return results, {}
        terminated = {agent for agent, is_terminated in terminations.items() if is_terminated}
        truncated = {agent for agent, is_truncated in truncations.items() if is_truncated}
        return results, self._starts(observations, infos, leave_out=terminated | truncated | set(by_agent))

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        if self._owned and hasattr(self.env, "close"):
            self.env.close()

    def _result(self, row: int, returned: tuple[Any, ...], is_out_of_time: bool) -> Result:
        """One row's part of what the world's `step` returned. An agent may leave with no observation and no flag."""
        observations, rewards, terminations, truncations, infos = returned
        agent = self._agents[row]
        if agent in observations:
            self._note_shown(row, observations, infos)
        observation, info = self._last_shown[row]
        # Only the reward and the flags need checking, so None stands in for the observation.
        given = (None, rewards.get(agent, 0.0), terminations.get(agent, False), truncations.get(agent, False), info)
        _, reward, terminated, truncated, _ = checked_step(given)
        has_left = agent not in self.env.agents
        # An agent that vanishes without a flag counts as terminated.
        terminated = terminated or (has_left and not truncated)
        if agent not in observations and not (terminated or truncated):
            raise ReturnError(f"the observations lack {agent!r}, which is still among the agents")
        return observation, reward, terminated, truncated or is_out_of_time, info

    def _starts(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any], leave_out: set[Any]) -> Starts:
        """The rows of the agents that are present and have an observation, but for those to `leave_out`."""
        strangers = set(self.env.agents) - set(self._agents)
        if strangers:
            raise ReturnError(f"the agent {strangers.pop()!r} is not among possible_agents")
        starting = (set(self.env.agents) & set(observations)) - leave_out
        starts = {}
        for row, agent in enumerate(self._agents):
            if agent in starting:
                self._note_shown(row, observations, infos)
                starts[row] = self._last_shown[row]
        return starts

    def _note_shown(self, row: int, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        """Keep this row's observation and info, with any action mask in the info."""
        agent = self._agents[row]
        observation = observations[agent]
        info = checked_info(infos.get(agent))
        if isinstance(observation, Mapping) and MASK_KEY in observation:  # PettingZoo's other place for a mask.
            info = {**info, MASK_KEY: observation[MASK_KEY]}
        self._last_shown[row] = (observation, info)


def _common_space(env: Any, method: str, agents: list[Any]) -> Space[Any]:
    """The space that this `method` of the world gives for all its agents. Raises `InputError` if they differ."""
    space_of = getattr(env, method)
    first = space_of(agents[0])
    for agent in agents[1:]:
        if space_of(agent) != first:
            raise InputError(
                f"all agents share one policy, so they need the same {method}. But {agents[0]} has {first}, "
                f"and {agent} has {space_of(agent)}. Pad them to one space where you make the environment."
            )
    return modernised(first)


def _refusal_of_turns(env: Any) -> str:
    """Why an `AECEnv` cannot be trained, with only those remedies that work for this one."""
    if not metadata_of(env).get("is_parallelizable"):  # PettingZoo converts no other.
        return f"this {TURN_BASED}"
    remedy = "Name a function that returns pettingzoo.utils.aec_to_parallel(env)."
    module = type(getattr(env, "unwrapped", env)).__module__
    if module.startswith("pettingzoo.") and hasattr(sys.modules.get(module), "parallel_env"):
        remedy = f'Name its parallel form, "{module}:parallel_env".'
    return f"this is a PettingZoo AECEnv, which is not supported, but its agents can also act at once. {remedy}"


def _by_agent(result: Any, method: str, names: str) -> tuple[Any, ...]:
    """What the world's `method` returned, checked to be a dict by agent for each of the comma-separated `names`."""
    fields = fields_of(result, names.count(",") + 1, method, names)
    for name, field in zip(names.split(", "), fields, strict=True):
        if not isinstance(field, Mapping):
            raise ReturnError(f"{name} is a {type(field).__name__}. Return a dict with an entry for each agent")
    return fields
