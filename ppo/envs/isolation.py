"""An environment in a process of its own, for copies that would disturb each other in one."""

import numbers
import os
import pickle
import random
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from ppo.base import InputError, ReturnError, RunError
from ppo.base.processes import START_SECONDS, Process, pack, stop_all
from ppo.envs.adapter import Env, time_limit_of
from ppo.envs.attributes import Change, reach
from ppo.envs.blaming import RaisedError
from ppo.envs.bullet.connecting import Windows
from ppo.envs.columns import Columns
from ppo.envs.group import is_team, size_of
from ppo.spaces import describe, rebuild

if TYPE_CHECKING:
    from ppo.envs.source import EnvSource


class Isolated(gymnasium.Env[Any, Any]):
    """Stands for the environment or `Group` in a child process, wrappers and all."""

    is_reachable = True

    def __init__(self, child: Process, timeout: float | None) -> None:
        self._child, self._timeout = child, timeout and timeout + START_SECONDS
        vars(self).update(self.result())
        self._timeout = timeout
        self.observation_space, self.action_space = map(rebuild, vars(self).pop("spaces"))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._child.send("call", "reset", seed)
        return self.result()

    def step(self, action: Any) -> Any:
        self.start_step(action)
        return self.result()

    def start_step(self, action: Any) -> None:
        """`result` follows. In between, other copies can step too."""
        self._child.send("call", "step", action)

    def result(self) -> Any:
        if isinstance(answer := self._child.answer(self._timeout), Exception):
            raise answer
        return answer

    def reach(self, change: Change) -> list[Any]:
        self._child.send("call", "reach", change)
        return self.result()

    def start(self, seed: int | None) -> Any:
        return self._of_vector("start", seed)

    def move(self, actions: Any) -> Any:
        return self._of_vector("move", actions)

    def saved(self) -> Any:
        return self._of_vector("saved")

    def load(self, saved: Any) -> Any:
        return self._of_vector("load", saved)

    def _of_vector(self, *call: Any) -> Any:
        self._child.send("call", "of_vector", call)
        return self.result()

    def render(self) -> Any:
        self._child.send("call", "render", None)
        return self.result()

    def close(self) -> None:
        self._child.stop()


def isolated(source: "EnvSource", count: int, stack: ExitStack, render_mode: str | None) -> list[Env]:
    """All the processes start at once."""
    packed, children = pack(source), list[Process]()
    stack.callback(stop_all, children)
    for _ in range(count):
        children.append(Process(partial(_Host, packed)))
        children[-1].send("call", "make", render_mode)
    return [Isolated(child, source.timeout) for child in children]


def apart(work: Callable[..., Any], source: "EnvSource", *arguments: Any) -> Callable[[], Any]:
    """What a child runs in order to call `work(source, *arguments)`, with no window opening."""
    return partial(_work_apart, work, pack(source), arguments)


def shows_window() -> bool:
    """Whether pygame has opened one in this process, or believes so."""
    return (display := sys.modules.get("pygame.display")) is not None and display.get_surface() is not None


def seed_globals(seed: int) -> None:
    """For environments that draw from the global generators."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def _work_apart(work: Callable[..., Any], packed: bytes, arguments: tuple[Any, ...]) -> Any:
    return work(_unpacked(packed, Windows(is_allowed=False)), *arguments)


def _unpacked(packed: bytes, windows: Windows) -> "EnvSource":
    """In a child, for good. Unpacking may import the user's code, which may open a window."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if not windows.is_allowed:
        os.environ |= {"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy", "MPLBACKEND": "agg"}
    windows.__enter__()
    return pickle.loads(packed)


class _Host:
    """The child's end."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._env: Any = None

    def call(self, method: str, argument: Any) -> Any:
        try:
            return getattr(self, f"_{method}")(argument)
        except (InputError, ReturnError, RunError) as error:
            return error
        except Exception as error:
            return RaisedError.of(error)

    def close(self) -> None:
        if self._env:
            self._env.close()

    def _make(self, render_mode: str | None) -> dict[str, Any]:
        env = self._env = _unpacked(self._packed, Windows(is_allowed=render_mode == "human")).make(render_mode)
        facts = {
            "spaces": (describe(env.observation_space), describe(env.action_space)),
            "metadata": plain(env.metadata),
        }
        facts |= {"group_size": size_of(env), "is_team": is_team(env)}
        return facts | {"render_mode": env.render_mode, "_max_episode_steps": time_limit_of(env)}

    def _reset(self, seed: int | None) -> Any:
        if seed is not None:  # They are this copy's alone, so its episodes repeat even if it uses them.
            seed_globals(seed)
        return plain(self._env.reset(seed=seed))

    def _step(self, action: Any) -> Any:
        return plain(self._env.step(action))

    def _of_vector(self, call: tuple[Any, ...]) -> Any:
        method, *arguments = call
        if method == "start" and arguments[0] is not None:
            seed_globals(arguments[0])
        answer = getattr(self._env, method)(*arguments)
        if method != "move":
            return answer
        infos = answer.infos
        return answer._replace(infos=Columns(plain(infos.parts)) if isinstance(infos, Columns) else plain(infos))

    def _reach(self, change: Change) -> Any:
        return plain(reach(self._env, change))

    def _render(self, _: None) -> Any:
        return plain(self._env.render())


def plain(value: Any) -> Any:
    """Without the user's own classes, which the parent may be unable to load. Any other object becomes text."""
    if type(value) is np.ndarray and value.dtype == object and value.ndim == 1:
        return np.fromiter(map(plain, value), object, len(value))
    if value is None or type(value) in (np.ndarray, float, bool, int, str) or isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return (tuple if isinstance(value, tuple) else list)(map(plain, value))
    if isinstance(value, numbers.Real):
        return float(value)
    return np.asarray(value) if hasattr(value, "__array__") else repr(value)
