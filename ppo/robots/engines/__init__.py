"""Many simulations of one scene, as arrays with a row for each."""

from ppo.robots.engines.on_mujoco import Engine, EngineState
from ppo.robots.engines.settings import EngineName, EngineSettings
from ppo.robots.scenes import Scene


def make_engine(name: EngineName, scene: Scene, count: int) -> Engine:
    """`count` simulations of a scene, on the physics that `ENV_KWARGS.engine` names."""
    if name == "pybullet":
        from ppo.robots.engines.on_pybullet import BulletEngine  # Imported late, because PyBullet prints as it loads.

        return BulletEngine(scene, count)
    return Engine(scene, count)
