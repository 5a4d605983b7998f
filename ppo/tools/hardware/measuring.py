"""Play a trial with the controller, and measure what the robot did.

A trial is some episodes under the same conditions, on a stage, which is the simulated world. An episode has several
goals in turn: a walker's commands, or the places for an arm's hand. The controller gives each motor a target angle, and
buzz is how much those jitter at a standstill. The policy acts once in `design.hold` steps.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ppo.base import Array
from ppo.tools.hardware.controller import Controller, Network, Status
from ppo.tools.hardware.design import Design, Joints
from ppo.tools.hardware.simulation import GROUND, Simulation
from ppo.tools.hardware.stage import Stage
from ppo.tools.hardware.tasks import Rising, Walking
from ppo.tools.hardware.trials import Kind, Trial

TOO_FAST = 1.2
"""A joint is too fast at this many times its limit."""
SATURATED = 0.99
"""A motor is saturated at this share of the most that it can give at its speed."""
ON_STOP = 0.002
"""A joint within this many radians of a limit is on its stop."""
SETTLING_SECONDS = 1.0
"""A walker's speed is not measured for this long after each new command."""
STILL_SECONDS = 1.0
"""Buzz is measured over this much of an episode's end."""
SECONDS_A_PUSH = 2.0

_CUT_OUTS = {Status.FELL: "tipped over", Status.BAD_READING: "a reading out of range", Status.BAD_ACTION: "no action"}


@dataclass
class Tally:
    """In how many steps something happened, and to what."""

    steps: int = 0
    culprits: Counter[str] = field(default_factory=Counter)
    """The steps of each joint, or of each pair of links."""

    def note(self, culprits: list[str]) -> None:
        """Count one step, if anything is at fault in it."""
        if culprits:
            self.steps += 1
            self.culprits.update(culprits)

    def note_joints(self, is_at_fault: Array, joints: Joints) -> None:
        """Count the steps in which a joint that the policy moves is at fault, from [steps, joints]."""
        among_moved = is_at_fault[:, : joints.moved]
        self.steps += int(among_moved.any(axis=1).sum())
        self.culprits += Counter(dict(zip(joints.names, among_moved.sum(axis=0).tolist(), strict=False)))


class Attempt(NamedTuple):
    """One goal, and what came of it."""

    goal: Array
    outcomes: list[Array]
    """A walker's [3] speeds in each step after it has settled, or an arm's hand at the end. A fall cuts them short."""


@dataclass
class _Record:
    """One episode's [joints] arrays, step by step."""

    targets: list[Array] = field(default_factory=list)
    angles: list[Array] = field(default_factory=list)
    speeds: list[Array] = field(default_factory=list)
    pulls: list[Array] = field(default_factory=list)
    steps_standing: int = 0
    """For how many steps in a row a robot that is to get up has stood."""


@dataclass
class Measures:
    """What one trial showed. Joints are those that the policy moves."""

    trial: Trial
    stride_steps: int = 1
    """The steps that a walker's stride takes."""
    steps: int = 0
    falls: Counter[str] = field(default_factory=Counter)
    """The episodes that ended early, by their cause."""
    too_fast: Tally = field(default_factory=Tally)
    saturated: Tally = field(default_factory=Tally)
    on_stop: Tally = field(default_factory=Tally)
    colliding: Tally = field(default_factory=Tally)
    flying: Tally = field(default_factory=Tally)
    """Only for a robot that gets up, as is the next."""
    seconds_to_stand: list[float] = field(default_factory=list)
    """When it came to stand for good, in each episode in which that was in time."""
    top_speed_share: float = 0.0
    """The highest speed of any joint, as a share of its limit. It is 0 if none has a limit."""
    attempts: list[Attempt] = field(default_factory=list)
    still_changes: list[Array] = field(default_factory=list)
    """The [joints] radians by which the targets moved, in each of the policy's steps at a standstill."""

    @property
    def outcomes(self) -> Array:
        """Those of all the attempts, [outcomes, 3]."""
        return np.reshape([outcome for attempt in self.attempts for outcome in attempt.outcomes], (-1, 3))

    @property
    def errors(self) -> Array:
        """Each outcome less its goal, [outcomes, 3]."""
        return np.concatenate([np.zeros((0, 3)), *self._errors_by_attempt()])

    @property
    def buzz(self) -> float | None:
        """The root mean square of the targets' changes at a standstill, in degrees. None if there was none."""
        if not self.still_changes:
            return None
        return float(np.degrees(np.sqrt(np.mean(np.square(self.still_changes)))))

    @property
    def speed_error(self) -> float | None:
        """A walker's mean error in its velocity along the ground, in m/s. None if it never stayed up for long."""
        return _mean_length(self.errors[:, :2])

    @property
    def stride_error(self) -> float | None:
        """The same for its velocity averaged over a stride, in which its swaying cancels out."""
        averaged = [np.zeros((0, 3))]
        for errors in self._errors_by_attempt():
            strides = sliding_window_view(errors, min(self.stride_steps, len(errors)), axis=0)
            averaged.append(strides.mean(axis=-1))
        return _mean_length(np.concatenate(averaged)[:, :2])

    @property
    def turn_error(self) -> float | None:
        """A walker's mean error in its turning, in rad/s. None if it never stayed up for long."""
        return _mean_length(self.errors[:, 2:])

    def share_reached(self, tolerance: float) -> float:
        """The share of an arm's targets that it ended within `tolerance` of. Any after a cut-out count as missed."""
        episodes, targets_in_each, _ = self.trial.goals.shape
        reached = np.linalg.norm(self.errors, axis=1) < tolerance
        return float(reached.sum() / (episodes * targets_in_each))

    def asked_and_reached(self) -> tuple[float, float | None]:
        """A top command's one speed, and the mean of that speed. The mean is None if the walker fell at once.

        It is for a trial with one command, of which one part is at its largest and the other two are 0.
        """
        command = self.trial.goals[0, 0]
        part = np.abs(command).argmax()
        speeds = self.outcomes[:, part]
        return float(command[part]), float(speeds.mean()) if len(speeds) else None

    def _errors_by_attempt(self) -> list[Array]:
        """The outcomes less the goal, [outcomes, 3], of each attempt that has any."""
        return [np.array(attempt.outcomes) - attempt.goal for attempt in self.attempts if attempt.outcomes]


def _mean_length(vectors: Array) -> float | None:
    """The mean length of some rows, or None if there are none."""
    return float(np.linalg.norm(vectors, axis=1).mean()) if len(vectors) else None


def measure(trial: Trial, stage: Stage, design: Design, network: Network) -> Measures:
    """Play each of a trial's episodes, from the pose or from one of the stage's falls."""
    measures = Measures(trial)
    if isinstance(design.task, Walking):
        measures.stride_steps = max(round(1 / (design.task.frequency * design.dt)), 1)

    length = None
    if trial.kind is Kind.COURSE:
        length = stage.courses[trial.name]["length"]
        stage = stage.on(trial.name)

    for number, goals in enumerate(trial.goals):
        simulation = Simulation(stage, design, trial.conditions, rng=np.random.default_rng(number), episode=number)
        record = _Record()
        cause = _play(simulation, Controller(design, network), goals, design, measures, record, length)
        _note_wear(record, design.joints, measures)
        if isinstance(design.task, Rising) and not cause:
            cause = _note_rise(record, design, stage, measures)
        if cause:
            measures.falls[cause] += 1
        elif trial.kind is Kind.STILL:
            measures.still_changes += list(_last_changes(np.array(record.targets), design))
    return measures


def _play(
    simulation: Simulation,
    controller: Controller,
    goals: Array,
    design: Design,
    measures: Measures,
    record: _Record,
    length: float | None,
) -> str:
    """Play one episode into the record, and add its attempts and collisions to the measures.

    Returns why it failed, or nothing. A walker must get to the x `length`, if there is one, and stops there.
    """
    trial = measures.trial
    steps_of_a_goal = round(trial.seconds / design.dt)
    steps_to_a_push = round(SECONDS_A_PUSH / design.dt)
    # A walker is measured once it has settled, and an arm only in the last step of each goal.
    first_measured = round(SETTLING_SECONDS / design.dt) if isinstance(design.task, Walking) else steps_of_a_goal - 1

    for goal in goals:
        attempt = Attempt(goal, outcomes=[])
        measures.attempts.append(attempt)
        for step in range(steps_of_a_goal):
            status = controller.step(simulation.read_sensors(), goal)
            if status.is_cut_out:
                return _CUT_OUTS[status]
            targets = controller.targets
            record.targets.append(targets)
            if trial.conditions.push and len(record.targets) % steps_to_a_push == 0:
                simulation.push(trial.conditions.push)

            simulation.step(targets)
            if simulation.has_blown_up:
                return "the simulation blew up"
            if simulation.has_sunk:
                return "sank to the ground"
            record.angles.append(simulation.angles)
            record.speeds.append(simulation.speeds)
            record.pulls.append(simulation.pulls)
            if isinstance(design.task, Rising):
                _watch_rise(simulation, design.joints, design.task, measures, record)
            else:
                measures.colliding.note(sorted(simulation.collisions()))
            if step >= first_measured:
                attempt.outcomes.append(simulation.outcome())
            if length and simulation.progress > length:
                return ""
    return "did not get across in time" if length else ""


def _watch_rise(simulation: Simulation, joints: Joints, rising: Rising, measures: Measures, record: _Record) -> None:
    """Note one step of a robot that gets up. It may push on the ground with any link."""
    measures.colliding.note(sorted(pair for pair in simulation.collisions() if not pair.endswith(GROUND)))
    measures.flying.note(["the whole robot"] if simulation.is_in_the_air else [])
    off_pose = (np.abs(simulation.angles - joints.pose) / joints.radian)[: joints.moved]
    stands = simulation.is_standing and off_pose.max() < rising.nearly_in_pose  # Or no walker could take over.
    record.steps_standing = record.steps_standing + 1 if stands else 0


def _note_rise(record: _Record, design: Design, stage: Stage, measures: Measures) -> str:
    """Note when a robot came to stand for good. Returns why that does not count, or nothing."""
    seconds = (len(record.angles) - record.steps_standing) * design.dt
    if not record.steps_standing:
        return "it was down at the end"
    if seconds > stage.seconds_to_stand:
        return f"it took over {stage.seconds_to_stand:g} s"
    measures.seconds_to_stand.append(seconds)
    return ""


def _note_wear(record: _Record, joints: Joints, measures: Measures) -> None:
    """Count what would wear out or break the real robot's joints in an episode."""
    if not record.angles:
        return
    angles = np.array(record.angles)
    speed_shares = np.abs(record.speeds) / joints.speed_limit
    room = np.minimum(angles - joints.low, joints.high - angles)
    measures.steps += len(angles)
    measures.top_speed_share = max(measures.top_speed_share, float(speed_shares[:, : joints.moved].max()))
    measures.too_fast.note_joints(speed_shares > TOO_FAST, joints)
    measures.saturated.note_joints(np.abs(record.pulls) >= SATURATED * joints.torque, joints)
    measures.on_stop.note_joints(room < ON_STOP * joints.radian, joints)


def _last_changes(targets: Array, design: Design) -> Array:
    """The change in each of the policy's steps at an episode's end, [steps, moved joints] from [steps, joints]."""
    joints = design.joints
    # A wheel's target is a speed, so it counts as the angle through which that turns it in a step.
    units = np.where(joints.is_wheel, 1 / (design.dt * design.hold), joints.radian)
    in_radians = (targets / units)[:: design.hold, : joints.moved]
    count = max(round(STILL_SECONDS / (design.dt * design.hold)), 1)
    return np.diff(in_radians, axis=0)[-count:]
