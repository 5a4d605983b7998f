"""What an arm's controller needs, and the world in which it is rehearsed.

A controller runs the policy on the real arm, from the numbers in a JSON document. `ppo rehearse` tries it in a
simulation, the stage. The argument `reach` is the task, and `reach.reach` is the farthest that the hand gets from the
shoulder.
"""

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import posed_robot
from ppo.robots.anatomy.arm import are_fair_targets
from ppo.robots.controller import Entries
from ppo.robots.controller.stage import build_stage
from ppo.robots.reach.task import Reach
from ppo.robots.reach.terms import GAP_SCALE
from ppo.robots.scenes import Ground, add_site
from ppo.robots.task.controller import usual_noise

TRIED_POSES = 2000
"""The number of random poses from which a rehearsal's targets are taken."""

_HAND_SITE = "ppo hand"


def reach_controller(reach: Reach) -> dict[str, object]:
    """The controller's document, with the rule for the targets, and the hand and reach that the observations use."""
    entries: Entries = {
        "reach": reach.reach,
        "gap scale": GAP_SCALE,
        "kinematics": _kinematics(reach),
        "atlas": {"places": reach.atlas.places.tolist(), "poses": reach.atlas.poses.tolist()},
    }
    return reach.document_of("reach", entries)


def reach_stage(reach: Reach) -> dict[str, object]:
    """The arm on its table, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    hand = reach.arm.hand
    # The file is read again, since the task has simplified its own copy.
    fresh = posed_robot(reach.settings, is_mobile=False, is_drawn=False)
    add_site(fresh, _HAND_SITE, link=hand.link, point=hand.offset)
    timestep = reach.model.opt.timestep
    # The model is built from the fresh copy. The task's own gives the pose that it trained in.
    model, qpos = build_stage(
        fresh, reach.robot, reach.actuation, dt=reach.dt, trained_timestep=timestep, ground=Ground(level=reach.floor)
    )
    return {
        "model": model,
        "qpos": qpos,
        "noise": usual_noise(reach),
        "carrier": reach.robot.link_name(hand.link),
        "hand": _HAND_SITE,
        "targets": _free_targets(reach, model, qpos),
        "tolerance": reach.tolerance,
    }


def _kinematics(reach: Reach) -> Entries:
    """Where the hand is in the pose, and each joint's place and axis there, in order from the shoulder."""
    robot = reach.robot
    hand = reach.arm.hand
    chain = []
    for name in robot.joints_of(robot.chain(hand.link)):
        posed = robot.data.joint(name)
        slides = robot.model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        chain.append(
            {"joint": name, "slides": bool(slides), "place": posed.xanchor.tolist(), "axis": posed.xaxis.tolist()}
        )
    return {"hand": robot.point_in_world(hand.link, hand.offset).tolist(), "chain": chain}


def _free_targets(reach: Reach, model: mujoco.MjModel, qpos: Array) -> Array:
    """Targets like training's, [targets, 3], but only from poses in which the arm touches nothing."""
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    columns = [model.joint(name).qposadr[0] for name in reach.joints]
    low, high = reach.ranges
    free = []
    for angles in np.random.default_rng(0).uniform(low, high, (TRIED_POSES, len(columns))):
        data.qpos[columns] = angles
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if data.ncon == 0:
            free.append(data.site(_HAND_SITE).xpos.copy())

    places = np.reshape(free, (-1, 3))
    is_fair = are_fair_targets(places, shoulder=reach.arm.shoulder, floor=reach.floor, reach=reach.reach)
    if not is_fair.any():
        raise InputError("the arm hits itself or its table in every pose. Check the collision shapes in its file.")
    return places[is_fair]
