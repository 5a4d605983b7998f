"""Tasks for your own robot, from its URDF or MJCF file. `docs/robots.md` is their manual.

The trainer never imports this package. It finds the tasks as it finds anyone's: by their Gymnasium ids.
"""

import gymnasium

from ppo.robots.batched import Arms, Walkers
from ppo.robots.reach import Reach
from ppo.robots.single import OneArm, OneWalker
from ppo.robots.walk import Walk

gymnasium.register(
    "Walk-v0", "ppo.robots:OneWalker", max_episode_steps=Walk.episode_steps, vector_entry_point="ppo.robots:Walkers"
)
gymnasium.register(
    "Reach-v0", "ppo.robots:OneArm", max_episode_steps=Reach.episode_steps, vector_entry_point="ppo.robots:Arms"
)
