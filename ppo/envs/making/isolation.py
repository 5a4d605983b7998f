"""An environment in a process of its own, for copies that would disturb each other in one.

A source is the recipe for a task's environments, and a copy is one environment made from it. The parent holds an
`Isolated`, and the child a `_Host`. A message ("call", method, ...) to the child runs `_Host.call(method, ...)`.
"""

from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import gymnasium

from ppo.base import Array, InputError, ReturnError, RunError, Snapshot
from ppo.base.processes import START_SECONDS, Process, stop_all
from ppo.envs.adapting.adapter import Env
from ppo.envs.adapting.attributes import Change, reach
from ppo.envs.adapting.columns import Columns
from ppo.envs.adapting.group import Shape, shape_of
from ppo.envs.adapting.layers import time_limit_of
from ppo.envs.adapting.vector import Shown, VectorStep
from ppo.envs.blaming import RaisedError
from ppo.envs.making.apart import packed_for_child, seed_globals, unpacked_in_child, without_own_classes
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.spaces import space_from_snapshot, space_snapshot


class _Description(NamedTuple):
    """What a child says of the environment that it has made. The spaces are in the form that `space_snapshot` gives."""

    observation_space: Snapshot
    action_space: Snapshot
    shape: Shape
    metadata: dict[str, Any]
    render_mode: str | None
    time_limit: int | None


def start_isolated(source: EnvSource, count: int, render_mode: str | None) -> list[Env]:
    """Make this many copies, each in a new process. The processes all start at once."""
    packed = packed_for_child(source)
    processes: list[Process] = []
    with ExitStack() as on_failure:
        on_failure.callback(stop_all, processes)
        for _ in range(count):
            process = Process(partial(_Host, packed))
            processes.append(process)
            process.send("call", "make", render_mode)
        envs: list[Env] = [Isolated(process, source.timeout) for process in processes]
        on_failure.pop_all()
    return envs


class Isolated(gymnasium.Env[Any, Any]):
    """Stands for the environment in a child process, wrappers and all. Each method calls that of `_Host` there."""

    is_reachable = True
    """Tells `attributes.reach` to leave the work to this class's `reach`."""

    def __init__(self, process: Process, timeout: float | None) -> None:
        """The `process` has been asked to make its environment. `timeout` is in seconds, for each later call."""
        self.process = process
        self._timeout = None if timeout is None else timeout + START_SECONDS  # The first answer takes longer.
        description: _Description = self.result()
        self._timeout = timeout
        self.observation_space = space_from_snapshot(description.observation_space)
        self.action_space = space_from_snapshot(description.action_space)
        self.shape = description.shape
        self.metadata = description.metadata
        self.render_mode = description.render_mode
        self._max_episode_steps = description.time_limit

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._call("reset", seed)

    def step(self, action: Any) -> Any:
        return self._call("step", action)

    def start_step(self, action: Any) -> None:
        """Begin a step without waiting for it, so that other copies can step meanwhile. `result` must follow."""
        self.process.send("call", "step", action)

    def result(self) -> Any:
        """Wait for the answer to the last call. If the environment raised an exception, so does this."""
        answer = self.process.answer(self._timeout)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def reach(self, change: Change) -> list[Any]:
        """Read, set or call an attribute of the child's environment. Returns a result for each of its rows."""
        return self._call("reach", change)

    def render(self) -> Any:
        return self._call("render")

    def close(self) -> None:
        self.process.stop()

    # These are for a child that holds a `Vector`: its reset, its step, its cuts, and saving and loading its state.

    def start(self, seed: int | None) -> tuple[Shown, Array]:
        return self._call("start", seed)

    def move(self, actions: Any) -> VectorStep:
        return self._call("move", actions)

    def can_cut(self) -> bool:
        return self._call("can_cut")

    def cut(self, rows: Array) -> Shown:
        return self._call("cut", rows)

    def saved(self) -> Snapshot | None:
        return self._call("saved")

    def load(self, saved: Snapshot) -> bool:
        return self._call("load", saved)

    def _call(self, method: str, *arguments: Any) -> Any:
        self.process.send("call", method, *arguments)
        return self.result()


class _Host:
    """Holds the environment in the child process. Its answers have none of the user's classes in them."""

    def __init__(self, packed_source: bytes) -> None:
        self._packed_source = packed_source
        self._env: Any = None

    def call(self, method: str, *arguments: Any) -> Any:
        """Run one of the methods below. An exception is returned, so that the process lives on."""
        try:
            return getattr(self, method)(*arguments)
        except (InputError, ReturnError, RunError) as error:
            return error
        except Exception as error:
            return RaisedError.of(error)

    def close(self) -> None:
        if self._env:
            self._env.close()

    def make(self, render_mode: str | None) -> _Description:
        """Make the environment, and describe it to the parent. This is the first call."""
        source = unpacked_in_child(self._packed_source, may_open_window=render_mode == "human")
        self._env = make_here(source, render_mode)
        return _Description(
            observation_space=space_snapshot(self._env.observation_space),
            action_space=space_snapshot(self._env.action_space),
            shape=shape_of(self._env),
            metadata=without_own_classes(self._env.metadata),
            render_mode=self._env.render_mode,
            time_limit=time_limit_of(self._env),
        )

    def reset(self, seed: int | None) -> Any:
        _seed_own_globals(seed)
        return without_own_classes(self._env.reset(seed=seed))

    def step(self, action: Any) -> Any:
        return without_own_classes(self._env.step(action))

    def reach(self, change: Change) -> list[Any]:
        return without_own_classes(reach(self._env, change))

    def render(self) -> Any:
        return without_own_classes(self._env.render())

    def start(self, seed: int | None) -> tuple[Shown, Array]:
        _seed_own_globals(seed)
        return self._env.start(seed)

    def move(self, actions: Any) -> VectorStep:
        """Step a `Vector`, and take the user's classes out of its infos, be those columns or a dict for each row."""
        moved: VectorStep = self._env.move(actions)
        if isinstance(moved.infos, Columns):
            return moved._replace(infos=Columns(without_own_classes(moved.infos.parts)))
        return moved._replace(infos=without_own_classes(moved.infos))

    def can_cut(self) -> bool:
        return self._env.can_cut()

    def cut(self, rows: Array) -> Shown:
        return self._env.cut(rows)

    def saved(self) -> Snapshot | None:
        return self._env.saved()

    def load(self, saved: Snapshot) -> bool:
        return self._env.load(saved)


def _seed_own_globals(seed: int | None) -> None:
    """In a child the global generators are one copy's alone, so its episodes repeat even if it draws from them."""
    if seed is not None:
        seed_globals(seed)
