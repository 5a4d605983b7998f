"""A PettingZoo `ParallelEnv` as a `Group`, with a row for each possible agent. PettingZoo itself is never imported."""

import sys
from collections.abc import Mapping
from typing import Any

from ppo.base import InputError, ReturnError
from ppo.envs.adapter import metadata_of
from ppo.envs.attributes import Change
from ppo.envs.group import Advance, Group, Starts
from ppo.envs.ids import TURN_BASED
from ppo.envs.returns import checked_info, checked_step, fields_of
from ppo.spaces import KEY, modernised


def has_agents(env: Any) -> bool:
    """In PettingZoo's API the spaces are methods, which take an agent."""
    return callable(getattr(type(env), "action_space", None)) and callable(getattr(env, "step", None))


class Team(Group):
    def __init__(self, env: Any, max_episode_steps: int | None, owned: bool) -> None:
        if hasattr(env, "agent_iter"):
            raise InputError(_refusal_of_turns(env))
        if not (agents := list(getattr(env, "possible_agents", ()))):
            raise InputError("the ParallelEnv has no possible_agents. List there every agent that can appear.")
        for name in ("observation_space", "action_space"):
            first, *others = (getattr(env, name)(agent) for agent in agents)
            for agent, other in zip(agents[1:], others, strict=True):
                if other != first:
                    raise InputError(
                        f"all agents share one policy, so they need the same {name}. But {agents[0]} has {first}, "
                        f"and {agent} has {other}. Pad them to one space where you make the environment."
                    )
            setattr(self, name, modernised(first))
        self.env, self.group_size, self.is_team, self._agents = env, len(agents), True, agents
        self._max_episode_steps, self._owned, self.metadata = max_episode_steps, owned, metadata_of(env)
        self.render_mode = getattr(getattr(env, "unwrapped", env), "render_mode", None)
        self._at_reset: dict[str, Change] = {}

    def reach(self, change: Change) -> list[Any]:
        if change.kind == "set at reset":
            self._at_reset[change.name] = change._replace(kind="set")
            return []
        return super().reach(change)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Starts:  # type: ignore[override]
        for change in self._at_reset.values():
            self.reach(change)
        observations, infos = _by_agent(self.env.reset(seed=seed), "reset", "observations, infos")
        self._steps, self._shown = 0, dict[int, tuple[Any, Any]]()
        if not (starts := self._joining(observations, infos, set())):
            raise ReturnError("no agent is in both `agents` and the observations")
        return starts

    def step(self, actions: dict[int, Any]) -> Advance:  # type: ignore[override]
        returned = self.env.step({self._agents[row]: action for row, action in actions.items()})
        names = "observations, rewards, terminations, truncations, infos"
        observations, rewards, terminations, truncations, infos = _by_agent(returned, "step", names)
        self._steps += 1
        is_late, results = self._steps == self._max_episode_steps, {}
        for row in actions:
            agent = self._agents[row]
            # An agent may leave with no last observation, or without a flag.
            observation, info = self._show(row, observations, infos) if agent in observations else self._shown[row]
            flags = terminations.get(agent, False), truncations.get(agent, False)
            _, reward, terminated, truncated, _ = checked_step((None, rewards.get(agent, 0.0), *flags, info))
            terminated = terminated or (agent not in self.env.agents and not truncated)
            if agent not in observations and not (terminated or truncated):
                raise ReturnError(f"the observations lack {agent!r}, which is still among the agents")
            results[row] = (observation, reward, terminated, truncated or is_late, info)
        done = {agent for flags in (terminations, truncations) for agent, flag in flags.items() if flag}
        return results, {} if is_late else self._joining(
            observations, infos, done | {self._agents[row] for row in actions}
        )

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        if self._owned and hasattr(self.env, "close"):
            self.env.close()

    def _joining(self, observations: Any, infos: Any, but: set[Any]) -> Starts:
        if strangers := set(self.env.agents) - set(self._agents):
            raise ReturnError(f"the agent {strangers.pop()!r} is not among possible_agents")
        present = set(self.env.agents) & set(observations) - but
        return {row: self._show(row, observations, infos) for row, agent in enumerate(self._agents) if agent in present}

    def _show(self, row: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        observation, info = observations[self._agents[row]], checked_info(infos.get(self._agents[row]))
        if isinstance(observation, Mapping) and KEY in observation:  # PettingZoo's other place for a mask.
            info = {**info, KEY: observation[KEY]}
        self._shown[row] = observation, info
        return observation, info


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
    fields = fields_of(result, names.count(",") + 1, method, names)
    for name, field in zip(names.split(", "), fields, strict=True):
        if not isinstance(field, Mapping):
            raise ReturnError(f"{name} is a {type(field).__name__}. Return a dict with an entry for each agent")
    return fields
