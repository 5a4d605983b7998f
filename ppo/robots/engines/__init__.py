"""Many simulations of one robot, as arrays with a row for each."""

from typing import Any

from ppo.robots.engines.on_mujoco import Engine


def make_engine(name: str, model: Any, count: int, substeps: int) -> Engine:
    if name == "pybullet":
        from ppo.robots.engines.on_pybullet import BulletEngine  # Imported late, because PyBullet prints as it loads.

        return BulletEngine(model, count, substeps)
    return Engine(model, count, substeps)
