"""Five tasks that ship only inside the pybullet wheel, written for the old Gym.

Their modules are run as they are, afresh for each environment, with stand-ins for what they
import. That supplies the missing `gym`, and gives each environment a simulation and random
generators of its own, where the originals share global ones.
"""

import builtins
import importlib.util
import random
import sys
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from ppo.base import silenced
from ppo.envs.bullet.client import Client, pybullet
from ppo.spaces import describe, rebuild


class _Original(NamedTuple):
    module: str
    name: str
    window_argument: str
    step_rate: float
    camera: tuple[float, float, float]
    """Distance, yaw and pitch."""


_ORIGINALS = {
    "cartpole": _Original("cartpole_bullet", "CartPoleBulletEnv", "renders", 50, (2, 0, -10)),
    "cartpole-continuous": _Original("cartpole_bullet", "CartPoleContinuousBulletEnv", "renders", 50, (2, 0, -10)),
    "minitaur": _Original("minitaur_gym_env", "MinitaurBulletEnv", "render", 100, (1, 0, -30)),
    "racecar": _Original("racecarGymEnv", "RacecarGymEnv", "renders", 2, (5, 30, -45)),
    "kuka": _Original("kukaGymEnv", "KukaGymEnv", "renders", 240, (1.6, 160, -35)),
}
_WIDTH, _HEIGHT = 320, 240


class Legacy(gymnasium.Env[Any, Any]):
    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["human", "rgb_array"]}  # type: ignore[misc]

    def __init__(self, task: str, render_mode: str | None = None, **kwargs: Any) -> None:
        self._task, self._original, self.render_mode = task, _ORIGINALS[task], render_mode
        self.metadata = self.metadata | {"render_fps": self._original.step_rate}  # type: ignore[misc]
        self._client = Client(pybullet.GUI if render_mode == "human" else None)
        self._random, self._numpy_random = random.Random(0), np.random.RandomState(0)
        module = _run_module(self._original.module, self._stand_ins())
        with silenced():
            self._env = getattr(module, self._original.name)(
                **kwargs | {self._original.window_argument: render_mode == "human"}
            )
        self.observation_space = rebuild(describe(self._env.observation_space))
        self.action_space = rebuild(describe(self._env.action_space))
        self._client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        own_seed = int(self.np_random.integers(2**31))
        for seed_with in (self._env.seed, self._random.seed, self._numpy_random.seed):
            seed_with(own_seed)
        with silenced():  # Loading a model prints warnings about its links.
            observation = self._env.reset()
        self._client.resetDebugVisualizerCamera(*self._original.camera, self._focus())
        return observation.astype(np.float32), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            observation, reward, done, info = self._env.step(action)
            if self.render_mode == "human":
                yaw, pitch, distance = self._client.getDebugVisualizerCamera()[8:11]
                self._client.resetDebugVisualizerCamera(distance, yaw, pitch, self._focus())
        except pybullet.error:
            if self.render_mode == "human":
                raise KeyboardInterrupt from None  # The user closed the window.
            raise
        # The originals report their own time limits as endings.
        is_cut = self._task == "racecar" or (self._task == "kuka" and not self._env.terminated)
        if self._task == "kuka":  # The height at which its reward counts the block as grasped.
            info = {"is_success": self._client.getBasePositionAndOrientation(self._env.blockUid)[0][2] > 0.2}
        return (observation.astype(np.float32), float(reward), bool(done) and not is_cut, bool(done) and is_cut, info)

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        view = self._client.computeViewMatrixFromYawPitchRoll(self._focus(), *self._original.camera, 0, 2)
        lens = self._client.computeProjectionMatrixFOV(60, _WIDTH / _HEIGHT, 0.1, 100)
        pixels = self._client.getCameraImage(_WIDTH, _HEIGHT, view, lens)[2]
        return np.asarray(pixels, np.uint8).reshape(_HEIGHT, _WIDTH, 4)[..., :3]

    def close(self) -> None:
        self._client.close()

    def _focus(self) -> Any:
        if self._task == "minitaur":
            return self._env.minitaur.GetBasePosition()
        if self._task == "racecar":
            return self._client.getBasePositionAndOrientation(self._env._racecar.racecarUniqueId)[0]
        return (0.4, 0, 0.2) if self._task == "kuka" else (0, 0, 0.4)

    def _stand_ins(self) -> dict[str, Any]:
        client = self._client

        class Connected:
            """The `pybullet` module, already connected to this environment's simulation."""

            def loadURDF(self, path: str, *pose: Any) -> Any:
                # The form with seven bare numbers cannot name a simulation.
                return client.loadURDF(path, *((pose[:3], pose[3:]) if len(pose) == 7 else pose))

            def __getattr__(self, name: str) -> Any:
                return (lambda *_: 0) if name in ("connect", "disconnect") else getattr(client, name)

        def box(low: Any, high: Any, dtype: Any = np.float32) -> spaces.Box:
            return spaces.Box(np.asarray(low, dtype), np.asarray(high, dtype), dtype=dtype)

        gym = SimpleNamespace(
            Env=object,
            __version__="1",
            seeding=gymnasium.utils.seeding,
            spaces=SimpleNamespace(Box=box, Discrete=spaces.Discrete),
        )
        return {
            "gym": gym,
            "gym.utils": gym,
            "pkg_resources": SimpleNamespace(parse_version=str),
            "pybullet": Connected(),
            "pybullet_utils": SimpleNamespace(bullet_client=SimpleNamespace(BulletClient=lambda **_: client)),
            "random": self._random,
            "numpy": SimpleNamespace(**vars(np) | {"random": self._numpy_random}),
            # Racecar draws 50 frames in a step and paces them itself; the others are paced from outside.
            "time": time if self._task == "racecar" else SimpleNamespace(time=time.time, sleep=lambda _: None),
        }


def _run_module(name: str, stand_ins: dict[str, Any]) -> ModuleType:
    """A private copy of `pybullet_envs.bullet.NAME`, which imports the stand-ins and prints nothing."""

    def importer(name: str, _globals: Any = None, _locals: Any = None, names: Any = (), level: int = 0) -> Any:
        if level:
            return SimpleNamespace(**{sibling: _run_module(sibling, stand_ins) for sibling in names})
        return stand_ins[name] if name in stand_ins else __import__(name, fromlist=names)

    package = importlib.util.find_spec("pybullet_envs")
    assert package and package.origin
    spec = importlib.util.spec_from_file_location(name, Path(package.origin).parent / "bullet" / f"{name}.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer, "print": lambda *_, **__: None}
    search_path = list(sys.path)
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path[:] = search_path  # They put their own folders first.
    return module
