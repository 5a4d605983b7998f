"""The tasks on which ppo's defaults are judged, and how a score on one is taken.

Each kind is split by domain. Defaults may be tuned on the tuning half. The other half is set aside, to show whether
a gain carries over: look at it only when the tuning is done.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Protocol

import gymnasium

from benchmarks.applied import (
    battery,
    cruise,
    dosing,
    harvesting,
    irrigation,
    maintenance,
    ordering,
    pricing,
    queues,
    rolling,
    tank,
    thermostat,
)

APPLIED_STEPS = 1_000_000
CONTROL_STEPS = 2_000_000
EPISODE_SEEDS = range(10_000, 10_020)
"""No rule was tuned on these."""


class Player(Protocol):
    """A rule or a trained policy."""

    def reset(self) -> None: ...

    def act(self, observation: Any) -> Any: ...


@dataclass(frozen=True)
class Memoryless:
    """A function of the observation, as a `Player`."""

    act: Callable[[Any], Any]

    def reset(self) -> None:
        """A function remembers nothing of an episode."""


@dataclass(frozen=True)
class AppliedTask:
    env_class: type[gymnasium.Env]
    rule: Callable[..., Any]
    """A function of the observation, or the class of a `Player`."""
    episode_steps: int
    """An evaluation's episode is cut here. Training is not told, so an endless task stays endless."""
    is_set_aside: bool

    @property
    def env_id(self) -> str:
        return f"{inspect.getfile(self.env_class)}:{self.env_class.__name__}"

    def make_rule(self) -> Player:
        return self.rule() if inspect.isclass(self.rule) else Memoryless(self.rule)

    def score(self, player: Player, seeds: Iterable[int] = EPISODE_SEEDS) -> float:
        """The mean return of an episode from each seed, which is minus the mean cost."""
        return fmean(self._episode_return(player, seed) for seed in seeds)

    def _episode_return(self, player: Player, seed: int) -> float:
        env = self.env_class()
        observation, _ = env.reset(seed=seed)
        player.reset()
        total = 0.0
        for _ in range(self.episode_steps):
            observation, reward, terminated, truncated, _ = env.step(player.act(observation))
            total += reward
            if terminated or truncated:
                break
        return total


@dataclass(frozen=True)
class ControlTask:
    """A task of DeepMind Control, from states. The best score is 1,000."""

    envpool_id: str
    is_set_aside: bool

    @property
    def env_id(self) -> str:
        return f"envpool:{self.envpool_id}"


APPLIED = {
    "ordering": AppliedTask(ordering.Ordering, ordering.rule, ordering.DAYS, is_set_aside=False),
    "tank": AppliedTask(tank.Tank, tank.rule, episode_steps=2000, is_set_aside=False),
    "cruise": AppliedTask(cruise.Cruise, cruise.rule, cruise.STEPS, is_set_aside=False),
    "thermostat": AppliedTask(thermostat.Thermostat, thermostat.rule, thermostat.STEPS, is_set_aside=False),
    "maintenance": AppliedTask(maintenance.Maintenance, maintenance.Rule, maintenance.SHIFTS, is_set_aside=False),
    "dosing": AppliedTask(dosing.Dosing, dosing.Rule, dosing.STEPS, is_set_aside=False),
    "pricing": AppliedTask(pricing.Pricing, pricing.Rule, pricing.HOURS, is_set_aside=False),
    "queues": AppliedTask(queues.Queues, queues.Rule, queues.LORRIES, is_set_aside=True),
    "battery": AppliedTask(battery.Battery, battery.Rule, battery.STEPS, is_set_aside=False),
    "harvesting": AppliedTask(harvesting.Harvesting, harvesting.Rule, harvesting.YEARS, is_set_aside=True),
    "rolling": AppliedTask(rolling.Rolling, rolling.rule, rolling.STEPS, is_set_aside=True),
    "irrigation": AppliedTask(irrigation.Irrigation, irrigation.Rule, irrigation.WEEKS, is_set_aside=True),
}

CONTROL = {
    "cartpole-balance": ControlTask("CartpoleBalance-v1", is_set_aside=False),
    "cartpole-balance-sparse": ControlTask("CartpoleBalanceSparse-v1", is_set_aside=False),
    "cartpole-swingup": ControlTask("CartpoleSwingup-v1", is_set_aside=False),
    "cartpole-swingup-sparse": ControlTask("CartpoleSwingupSparse-v1", is_set_aside=False),
    "cheetah-run": ControlTask("CheetahRun-v1", is_set_aside=False),
    "finger-spin": ControlTask("FingerSpin-v1", is_set_aside=False),
    "finger-turn-easy": ControlTask("FingerTurnEasy-v1", is_set_aside=False),
    "finger-turn-hard": ControlTask("FingerTurnHard-v1", is_set_aside=False),
    "pendulum-swingup": ControlTask("PendulumSwingup-v1", is_set_aside=False),
    "acrobot-swingup": ControlTask("AcrobotSwingup-v1", is_set_aside=True),
    "ball-in-cup-catch": ControlTask("BallInCupCatch-v1", is_set_aside=True),
    "hopper-hop": ControlTask("HopperHop-v1", is_set_aside=True),
    "hopper-stand": ControlTask("HopperStand-v1", is_set_aside=True),
    "reacher-easy": ControlTask("ReacherEasy-v1", is_set_aside=True),
    "reacher-hard": ControlTask("ReacherHard-v1", is_set_aside=True),
    "walker-run": ControlTask("WalkerRun-v1", is_set_aside=True),
    "walker-stand": ControlTask("WalkerStand-v1", is_set_aside=True),
    "walker-walk": ControlTask("WalkerWalk-v1", is_set_aside=True),
}

TASKS: dict[str, AppliedTask | ControlTask] = APPLIED | CONTROL

GROUPS = {
    "tuning": [name for name, task in TASKS.items() if not task.is_set_aside],
    "set-aside": [name for name, task in TASKS.items() if task.is_set_aside],
    "applied": list(APPLIED),
    "applied-tuning": [name for name, task in APPLIED.items() if not task.is_set_aside],
    "applied-set-aside": [name for name, task in APPLIED.items() if task.is_set_aside],
    "control": list(CONTROL),
    "control-tuning": [name for name, task in CONTROL.items() if not task.is_set_aside],
    "control-set-aside": [name for name, task in CONTROL.items() if task.is_set_aside],
}
