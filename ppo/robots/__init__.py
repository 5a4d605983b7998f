"""Tasks for your own robot, from its URDF or MJCF file. `docs/robots.md` is their manual.

The trainer never imports this package. It finds the tasks as it finds anyone's: by their Gymnasium ids.

Each of these imports only from those below it:

    stored         The settings that give a policy of ppo 0.1 the robot that it learned on
    walk, get_up,  One folder for each task: its settings, terms, recipe, description, view and controller
    reach, lift
    task           What every task stands on: the batch, the kinds of terms, and the environment with one robot
    controller     What a controller on the real robot needs
    engines        Simulations of a scene, on MuJoCo or PyBullet
    scenes         The ground, collisions, pictures, and where each named thing lies in the world's arrays
    motors         How motors pull, and their usual values
    anatomy        A robot's pose, feet, hand and joints
    files          Reading and mending a URDF or MJCF file
    geometry       Vectors, rotations and shapes
    settings       How `ENV_KWARGS` are read
"""

import gymnasium

from ppo.base.old_defaults import register_upgrade
from ppo.robots.get_up import GetUp, OneRiser, Risers
from ppo.robots.lift import Lift, Lifters, OneLifter
from ppo.robots.reach import Arms, OneArm, Reach
from ppo.robots.reach.settings import ReachSettings
from ppo.robots.scenes.view import Mark, View
from ppo.robots.stored import upgrade_reach, upgrade_walk
from ppo.robots.task import (
    Ending,
    Observation,
    Randomisation,
    Report,
    Reward,
    Terms,
    by_name,
    common_terms,
    floating_terms,
)
from ppo.robots.task.arm import ArmSettings, ArmTask
from ppo.robots.task.legged import LeggedSettings, LeggedTask
from ppo.robots.task.own import OwnRobot, register_task
from ppo.robots.walk import OneWalker, Walk, Walkers
from ppo.robots.walk.settings import WalkSettings

gymnasium.register(
    "Walk-v0", "ppo.robots:OneWalker", max_episode_steps=Walk.episode_steps, vector_entry_point="ppo.robots:Walkers"
)
gymnasium.register(
    "Reach-v0", "ppo.robots:OneArm", max_episode_steps=Reach.episode_steps, vector_entry_point="ppo.robots:Arms"
)
gymnasium.register(
    "GetUp-v0", "ppo.robots:OneRiser", max_episode_steps=GetUp.episode_steps, vector_entry_point="ppo.robots:Risers"
)
gymnasium.register(
    "Lift-v0", "ppo.robots:OneLifter", max_episode_steps=Lift.episode_steps, vector_entry_point="ppo.robots:Lifters"
)
register_upgrade(WalkSettings, upgrade_walk)
register_upgrade(ReachSettings, upgrade_reach)
