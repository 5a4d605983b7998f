"""Which ids are Gymnasium's and PyBullet's own. Their code is known to behave."""

import gymnasium

from ppo.envs.bullet import is_installed as is_bullet_installed
from ppo.envs.bullet import register as register_bullet_ids

STOCK_MODULES = ("gymnasium.envs.", "pybullet_envs_gymnasium.", "ppo.envs.bullet.")
"""The homes of Gymnasium's and PyBullet's own tasks."""


def is_stock_id(env_id: str) -> bool:
    """Whether this id names one of those tasks. No other package is imported to find that out."""
    if env_id not in gymnasium.registry and is_bullet_installed():
        register_bullet_ids()
    spec = gymnasium.registry.get(env_id)
    if spec is None:
        # Without PyBullet its ids still count, so that making one goes on to say how to install it.
        return "BulletEnv-v" in env_id and not is_bullet_installed()
    return isinstance(spec.entry_point, str) and spec.entry_point.startswith(STOCK_MODULES)
