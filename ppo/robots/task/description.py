"""What a task tells its user of their robot: a summary, and whether the motors alone keep its pose.

A `Task` is a batch of robots, here of one. The pose is the joints' angles at rest, and an action of 0 asks to stay
there.
"""

import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppo.robots.anatomy.description import describe_pose, describe_size, listed
from ppo.robots.motors.description import describe_motors, range_of
from ppo.robots.motors.servo import MOTOR_SETTINGS
from ppo.robots.scenes.view import View
from ppo.robots.settings import Origin
from ppo.robots.task.base import Task

HOLDING_SECONDS = 2.0
"""For how long the motors must keep the pose. A robot that will topple or sag has done so by then."""
HOLDING_REMEDY = "Set ENV_KWARGS.stand to a balanced pose, or raise ENV_KWARGS.stiffness or ENV_KWARGS.torque."
CAPTION_WIDTH = 64
"""The characters that fit across a picture."""
MOST_LINES_OF_A_CAPTION = 4
"""More would hide the robot. The summary has the rest."""
# For each line of captions, a view widens by that share of its size, and rises by this one.
WIDENING_A_LINE = 0.045
RISE_A_LINE = 0.028

Lines = dict[str, str]
"""Lines of the summary, by their headings."""


class Finding(NamedTuple):
    """Something that `ppo check` reports."""

    text: str
    remedy: str
    is_fault: bool
    """False for a mere warning."""


class PoseCheck(NamedTuple):
    """Whether a robot keeps its pose, as a line for the summary and as findings for `ppo check`."""

    lines: Lines
    findings: list[Finding]


class Holding(NamedTuple):
    """What happened when one robot was given actions of 0."""

    seconds: float
    """How long the trial went on."""
    has_failed: bool
    """Whether it met one of the task's endings."""
    weakest_joint: str
    sag: float
    """The radians by which that joint has left the pose."""

    @property
    def weakness(self) -> str:
        """The joint that sagged most, in words."""
        return f'the joint "{self.weakest_joint}" gives way most, by {self.sag:.2f} rad'


def summary(task: Task, own_lines: Lines) -> Lines:
    """What was worked out about the robot, around the lines that its kind of task adds."""
    robot = task.robot
    joints = task.actuation.joints
    file = Path(task.settings.model).name
    lines = {
        "Robot": f"{file}, {describe_size(robot, joints)}; on {task.settings.engine}",
        "Pose": describe_pose(robot, joints),
        "Motors": describe_motors(task.actuation),
        "By joint": _describe_mixed_origins(task),
        "Control": _describe_control(task),
        **own_lines,
        "Mended": "; ".join(f"{what} ({listed(names)})" for what, names in _mending_of(task).items()),
    }
    return {heading: text for heading, text in lines.items() if text}


def captions(task: Task, own_texts: list[str]) -> list[str]:
    """The lines on the picture of `ppo check`: those of the task's kind, then the motors' origins and the pose."""
    origins = []
    for origin in Origin:
        settings = [setting for setting in MOTOR_SETTINGS if origin in _joints_by_origin(task, setting)]
        if settings:
            origins.append(f"{', '.join(settings)} ({origin})")
    motors = f"Motors: {'; '.join(origins)}"
    pose = f"Pose, {describe_pose(task.robot, task.actuation.joints)}"

    lines = []
    for text in [*own_texts, motors, pose]:
        lines += textwrap.wrap(text, CAPTION_WIDTH, max_lines=MOST_LINES_OF_A_CAPTION, placeholder=" ...")
    return lines


def room_for_captions(view: View) -> View:
    """A wider view that aims higher, so that the robot is drawn below the captions."""
    lines = len(view.captions)
    size = view.size * (1 + WIDENING_A_LINE * lines)
    return view._replace(size=size, centre=view.centre + np.array([0, 0, RISE_A_LINE * lines * size]))


def _joints_by_origin(task: Task, setting: str) -> dict[Origin, list[str]]:
    """The joints that the policy moves, grouped by where their value of a motors' setting came from."""
    groups: dict[Origin, list[str]] = {}
    # The origins go on with those of the held joints.
    for joint, origin in zip(task.joints, task.actuation.origins[setting], strict=False):
        groups.setdefault(origin, []).append(joint)
    return groups


def _describe_mixed_origins(task: Task) -> str:
    """Which joints have which origin, for each of the motors' settings that has several. Empty if none has."""
    parts = []
    for setting in MOTOR_SETTINGS:
        groups = _joints_by_origin(task, setting)
        if len(groups) > 1:
            parts += [f"{setting} is {origin} for {', '.join(joints)}" for origin, joints in groups.items()]
    return "; ".join(parts)


def _mending_of(task: Task) -> dict[str, list[str]]:
    """What was done to make the file work, and to which links or joints, but for values that the user has replaced."""
    file = task.robot.file
    powered = task.actuation.joints.powered
    mending = {}
    for what, names in file.mended.items():
        setting = file.doubts.get(what)
        origins = dict(zip(powered, task.actuation.origins[setting], strict=True)) if setting else {}
        unsettled = [name for name in names if origins.get(name) is not Origin.USER]
        if unsettled:
            mending[what] = unsettled
    return mending


def _describe_control(task: Task) -> str:
    """How often the policy acts, and how far."""
    settings = task.settings
    rate = f"rate {1 / task.dt:.4g} Hz ({settings.origin_of('rate')})"
    return f"{rate}, action_scale {range_of(task.action_scale)} ({settings.origin_of('action_scale')})"


def doubts_about_motors(task: Task) -> list[Finding]:
    """A warning for each way in which the motors are not as the file has them."""
    findings = []
    for what, joints in _mending_of(task).items():
        if what in task.robot.file.doubts:
            text = f"{what[0].upper()}{what[1:]} ({listed(joints)})."
            findings.append(Finding(text, "Check the motors' settings against their data sheet.", is_fault=False))
    return findings


def hold_still(task: Task) -> Holding:
    """Give actions of 0 to a task's one robot, which has just been reset, until it fails or has held long enough."""
    no_action = np.zeros((1, len(task.joints)))
    seconds = 0.0
    has_failed = False
    while seconds < HOLDING_SECONDS and not has_failed:
        _, _, terminated, _, _ = task.step(no_action)
        has_failed = bool(terminated[0])
        seconds += task.dt
    sags = np.abs(task.angles[0] - task.pose) * ~task.actuation.joints.are_wheels
    return Holding(seconds=seconds, has_failed=has_failed, weakest_joint=task.joints[sags.argmax()], sag=sags.max())
