"""What was worked out about a robot: in words for its owner, and in numbers for its controller."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.robots.reach import LEAD, Reach
from ppo.robots.task import PARTS
from ppo.robots.walk import Walk

CONTROLLER_VERSION = 1
HOLDING_SECONDS = 2.0


def summary(task: Walk | Reach) -> dict[str, str]:
    robot, count = task.robot, len(task.joints)
    file, engine = Path(robot.settings.model).name, robot.settings.engine
    held = f"; {len(robot.powered) - count} more are held still" * (len(robot.powered) > count)
    lines = {
        "Robot": f"{file}, {robot.mass:.3g} kg, {count} joints{held}; on {engine}",
        "Pose": f"{robot.pose_origin}: {', '.join(f'{angle:.2f}' for angle in task.pose)}",
        "Motors": ", ".join(f"{name} {_span(values[:count])}" for name, values in robot.motors._asdict().items())
        + f", action_scale {_span(task.action_scale)}",
    }
    if isinstance(task, Walk):
        lines["Feet"] = ", ".join(task.foot_names)
        lines["Gait"] = (
            f"height {task.height:.3g} m, frequency {task.frequency:.3g} Hz, lift {task.lift:.2g} m, "
            "commands up to {:.2g} m/s forwards, {:.2g} m/s sideways and {:.2g} rad/s".format(*task.commands)
        )
    else:
        lines["Hand"] = f"{task.hand_name}, with a reach of {task.reach:.3g} m"
    mended = [
        f"{what} ({', '.join(names[:3])}{f' and {len(names) - 3} more' * (len(names) > 3)})"
        for what, names in robot.file.mended.items()
    ]
    return lines | ({"Mended": "; ".join(mended)} if mended else {})


def holding_still(task: Walk | Reach) -> tuple[dict[str, str], list[tuple[str, str, bool]]]:
    """Whether the motors alone keep the pose, as a line and as findings. The task has just been reset."""
    seconds, has_fallen = 0.0, False
    while seconds < HOLDING_SECONDS and not has_fallen:
        has_fallen, seconds = task.step(np.zeros((1, len(task.joints))))[2][0], seconds + task.dt
    sag = np.abs(task.angles[0] - task.pose)
    worst = f'the joint "{task.joints[sag.argmax()]}" gives way most, by {sag.max():.2f} rad'
    remedy = "Set ENV_KWARGS.stand to a balanced pose, or raise ENV_KWARGS.stiffness or ENV_KWARGS.torque."
    if not isinstance(task, Walk):
        if sag.max() < 0.3 and not has_fallen:
            return {"Holds": f"yes; {worst}"}, []
        return {"Holds": f"NO: {worst}. {remedy}"}, [(f"The arm cannot hold its pose: {worst}.", remedy, True)]
    tilt = np.degrees(np.arccos(min(task.up[0, 2], 1)))
    if not has_fallen and tilt < 30 and task.contacts.sum() > 1:
        return {"Stands": f"yes, {task.base_height[0]:.3g} m high at the hips, with a tilt of {tilt:.0f} degrees"}, []
    is_biped, fall = len(task.phases) < 3, f"it falls after {seconds:.1f} seconds, and {worst}"
    remedy = "That is usual on two feet: the policy must learn to balance." if is_biped else remedy
    return {"Stands": f"NO: {fall}. {remedy}"}, [(f"The robot does not stand: {fall}.", remedy, not is_biped)]


def controller(task: Walk | Reach) -> dict[str, Any]:
    robot = task.robot
    count = len(task.joints)
    motors = {name: values[:count].tolist() for name, values in robot.motors._asdict().items() if name != "armature"}
    columns = {"angle": robot.angles(robot.powered)} | {name: getattr(robot.motors, name) for name in motors}
    held = {name: {key: one[at] for key, one in columns.items()} for at, name in list(enumerate(robot.powered))[count:]}
    limits = [[None if np.isinf(end) else end for end in ends] for ends in task.limits.T.tolist()]
    if isinstance(task, Walk):
        own = {
            "target": "pose + action_scale * action",
            "frequency": task.frequency,
            "commands": task.commands.tolist(),
        }
    else:
        rule = f"target + dt * action_scale * action, within {LEAD} * action_scale of the angle and within the limits"
        own = {"target": rule, "first target": "the angle", "hand": task.hand_name, "reach": task.reach}
    return {
        "format version": CONTROLLER_VERSION,
        "rate": round(1 / task.dt),
        "dt": task.dt,
        "joints": task.joints,
        "pose": task.pose.tolist(),
        "limits": limits,
        "action_scale": task.action_scale.tolist(),
        **own,
        "motor": "stiffness * (target - angle) - damping * speed, at most torque",
        **motors,
        "held joints": held,
        "observation": _observation_layout(task),
        "arguments": _arguments(task),
    }


def _observation_layout(task: Walk | Reach) -> list[dict[str, Any]]:
    """Each term, with the part of the observation that it is in and its place there."""
    layout = []
    for part, sizes in task.layout.items():
        start = 0
        for name, size in sizes.items():
            meaning = " ".join((inspect.getdoc(task.terms[PARTS[part]][name].function) or "").split())
            layout.append({"name": name, "part": part, "start": start, "size": size, "meaning": meaning})
            start += size
    return layout


def _arguments(task: Walk | Reach) -> dict[str, Any]:
    """The settings that give a policy this same robot again, though its file or a default has changed."""
    robot = task.robot
    arguments: dict[str, Any] = {
        "joints": task.joints,
        "stand": dict(zip(robot.joints, robot.angles(robot.joints).tolist(), strict=True)),
        "action_scale": dict(zip(task.joints, task.action_scale.tolist(), strict=True)),
    }
    for name, values in robot.motors._asdict().items():
        arguments[name] = dict(zip(robot.powered, values.tolist(), strict=True))
    if isinstance(task, Walk):
        return arguments | {"feet": task.foot_names, "frequency": float(task.frequency)}
    return arguments | {"hand": task.hand_name}


def _span(values: Array) -> str:
    low, high = f"{values.min():.3g}", f"{values.max():.3g}"
    return low if low == high else f"{low} to {high}"
