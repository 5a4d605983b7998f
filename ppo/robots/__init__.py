"""Tasks for your own robot, from its URDF or MJCF file. `docs/robots.md` is their manual.

The trainer never imports this package. It finds the tasks as it finds anyone's: by their Gymnasium ids.
"""

import gymnasium

from ppo.robots.reach import Reach
from ppo.robots.single import OneArm, OneWalker
from ppo.robots.walk import Walk

for _single, _batch in ((OneWalker, Walk), (OneArm, Reach)):
    gymnasium.register(
        f"{_batch.__name__}-v0",
        f"ppo.robots:{_single.__name__}",
        max_episode_steps=_batch.episode_steps,
        vector_entry_point=f"ppo.robots:{_batch.__name__}",
    )
