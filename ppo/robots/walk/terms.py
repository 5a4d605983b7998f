"""The terms of `Walk-v0`. Lengths are divided by the robot's size wherever that lets one weight suit all robots.

A term is a function that gives one named observation, reward or ending, or draws one randomisation. `robots` is a batch
of walkers, and each result has a row for each. `rows` are the numbers of those that are being reset. The pose is the
joints' angles at rest. `lift` is how high a swinging foot should rise. `cycle` goes from 0 to 1 in each stride, and
`phases` has each foot's offset in it, so its length is the number of feet. `up` is the world's z axis in the base's
frame.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.stance import GRAVITY
from ppo.robots.geometry.vectors import Z, lengths, squares
from ppo.robots.motors import Actuation
from ppo.robots.task import Ending, Observation, Randomisation, Reward, Terms, by_name, common_terms, motor_terms
from ppo.robots.task.common_terms import FACTOR_BOUNDS, FRICTION_BOUNDS, USUAL_FACTORS, USUAL_FRICTIONS, friction
from ppo.robots.task.floating_terms import imu, turning, up, velocity
from ppo.robots.task.terms import Bounds

if TYPE_CHECKING:
    from ppo.robots.walk.task import Walk

# A reward of exp(-error / scale) is 1 when there is no error, and about a third when the error is the scale. A wide
# scale pays a beginner for any progress, and a narrow one pays for precision.
SPEED_SCALE = 0.35
"""The scale of the speed error, as a share of the top speed."""
TURN_SCALE = 0.4
"""The scale of the turning error, in rad/s."""
PACE_SCALE = 0.2
"""The scale of a stride's mean error in speed or in turning, as a share of the largest command."""
LEAST_TOP_TURN = 0.5
"""The least rad/s by which that error in turning is measured."""
GAIT_SCALE = 0.2
"""The scale of the feet's mean squared error in height, with `lift` as the unit."""
CLEAR_OF_GROUND = 0.5
"""A foot at this share of `lift` counts as wholly up, so that `stride` does not pay for kicking higher."""
FARTHEST_SCANNED = 2.0
"""The scan shows no wall or pit of more than this many hips' heights."""

# What the robot's own sensors show. These docstrings are stored with each policy, as the meaning of its inputs.


def command(robots: Walk) -> Array:
    """Forwards and leftwards in m/s, and the turn to the left in rad/s."""
    return robots.smooth_command


def clock(robots: Walk) -> Array:
    """sin and cos of 2 pi * frequency * seconds. Both are 0 unless some part of the command is beyond 0.05."""
    angle = 2 * np.pi * robots.cycle
    return np.array([np.sin(angle), np.cos(angle)]).T * robots.is_moving[:, None]


def scan(robots: Walk) -> Array:
    """The ground's height at each of the scan's points, less that of the base, plus the base's height in the pose."""
    base = robots.engine.qpos[:, robots.base.position][:, Z, None]
    highest = robots.stance.hip_height * FARTHEST_SCANNED
    return np.clip(robots.heights_at(robots.scan_points) - base + robots.stance.base_above_ground, -highest, highest)


# What only the critic sees. A docstring would be stored too, so these have comments.


def base_height(robots: Walk) -> Array:
    # The hips' height above the ground, in metres.
    return robots.base_height


def foot_heights(robots: Walk) -> Array:
    # Each sole's height above the ground, in metres.
    return robots.foot_heights


def drift(robots: Walk) -> Array:
    # The speeds less the command, averaged over about a stride.
    return robots.drift


def lateness(robots: Walk) -> Array:
    # The motors' delay, in steps.
    return robots.delay


# Rewards


def upright(robots: Walk) -> Array:
    """1 for each step before a fall."""
    return np.ones(robots.num_envs)


def speed(robots: Walk) -> Array:
    """How near the velocity is to the command's, from 0 to 1."""
    return np.exp(-robots.speed_error / (SPEED_SCALE * robots.top_speed))


def turn(robots: Walk) -> Array:
    """How near the turning rate is to the command's, from 0 to 1."""
    return np.exp(-robots.turn_error / TURN_SCALE)


def pace(robots: Walk) -> Array:
    """How near a whole stride's velocity is to the command's, from 0 to 1. A robot that sways can earn it too."""
    return np.exp(-lengths(robots.drift[:, :2]) / (PACE_SCALE * robots.top_speed))


def course(robots: Walk) -> Array:
    """How near a whole stride's turning rate is to the command's, from 0 to 1."""
    top_turn = max(robots.commands[2], LEAST_TOP_TURN)
    return np.exp(-np.abs(robots.drift[:, 2]) / (PACE_SCALE * top_turn))


def gait(robots: Walk) -> Array:
    """How well each foot is in the air for half of the clock's cycle and rises to `lift`, from 0 to 1."""
    wanted = np.maximum(_swings(robots), 0)
    errors = robots.foot_heights / robots.lift - wanted
    return np.exp(-squares(errors) / (GAIT_SCALE * len(robots.phases)))


def stride(robots: Walk) -> Array:
    """How well each foot is up in its half of the cycle and down in the other. Without it, a biped shuffles."""
    raised = np.clip(robots.foot_heights / (CLEAR_OF_GROUND * robots.lift), 0, 1)
    return np.pi * (_swings(robots) * raised).mean(axis=1)  # With the pi, a perfect stride's mean is 1.


def _swings(robots: Walk) -> Array:
    """Each foot's sine wave, [robots, feet]: above 0 while it should be in the air, and 0 for a robot told to stand."""
    leads = -robots.phases % 1  # A foot that lifts at 0.25 is 0.75 of a stride ahead of the clock.
    return np.sin(2 * np.pi * (robots.cycle[:, None] + leads)) * robots.is_moving[:, None]


def tilt(robots: Walk) -> Array:
    """The squared sine of the base's angle from level."""
    return squares(robots.up[:, :2])


def height(robots: Walk) -> Array:
    """The squared error in the hips' height, as a share of the wanted height."""
    return (robots.base_height / robots.height - 1) ** 2


def bounce(robots: Walk) -> Array:
    """The base's squared speed up or down."""
    return robots.velocity[:, Z] ** 2


def wobble(robots: Walk) -> Array:
    """The base's squared rate of rolling and pitching."""
    return squares(robots.spin[:, :2])


def slip(robots: Walk) -> Array:
    """The feet's mean speed along the ground, in which a foot in the air counts as still."""
    sliding_speeds = lengths(robots.foot_velocities[..., :2])
    return np.vecdot(sliding_speeds, robots.contacts) / len(robots.phases)


def pose(robots: Walk) -> Array:
    """The joints' mean squared angle from the pose."""
    return squares(robots.angles - robots.pose) / len(robots.joints)


def effort(robots: Walk) -> Array:
    """The motors' mean squared torque, with the robot's weight times its height as the unit."""
    unit = GRAVITY * robots.robot.mass * robots.height
    return squares(robots.torques) / (len(robots.joints) * unit**2)


def fidget(robots: Walk) -> Array:
    """The joints' root mean square speed, while the command is to stand."""
    return np.sqrt(squares(robots.speeds) / len(robots.joints)) * ~robots.is_moving


def buzz(robots: Walk) -> Array:
    """The targets' root mean square speed, while the command is to stand."""
    changes = (robots.targets - robots.last_targets) / robots.radian
    return np.sqrt(squares(changes) / len(robots.joints)) / robots.dt * ~robots.is_moving


# Endings


def tipped(robots: Walk, radians: float) -> Array:
    """Whether the base is more than this far from level."""
    return robots.up[:, Z] < np.cos(radians)


def sunk(robots: Walk, share: float) -> Array:
    """Whether the hips are below this share of their wanted height."""
    return robots.base_height < share * robots.height


def knelt(robots: Walk) -> Array:
    """Whether a joint is under the ground. That stands for a fall on a link that has no collision shape."""
    is_underground = robots.joint_heights < 0
    return np.asarray(is_underground.any(axis=1))


# Randomisations


def pushes(robots: Walk, rows: Array, share: float) -> None:
    """Make the base's velocity jump by up to this share of the top speed, about every five seconds."""
    robots.push_speed[rows] = share * robots.top_speed


TERMS: Terms[Walk] = Terms(
    observations=by_name(
        Observation(turning, noise=0.15),
        Observation(up, noise=0.03),
        Observation(command),
        Observation(clock),
        Observation(common_terms.joint_angles, noise=0.01),
        Observation(common_terms.joint_speeds, noise=0.5),
        Observation(common_terms.last_action),
        Observation(scan, noise=0.012, is_on=False),
    ),
    critic_observations=by_name(
        Observation(velocity),
        Observation(base_height),
        Observation(foot_heights),
        Observation(drift),
        Observation(lateness),
    ),
    rewards=by_name(
        Reward(upright, weight=1.0),
        Reward(speed, weight=2.0),
        Reward(turn, weight=0.75),
        Reward(pace, weight=1.5),
        Reward(course, weight=0.75),
        Reward(gait, weight=1.0),
        Reward(stride, weight=0.0),  # Only a biped needs it.
        Reward(tilt, weight=-5.0),
        Reward(height, weight=-3.0),
        Reward(bounce, weight=-0.5),
        Reward(wobble, weight=-0.03),
        Reward(slip, weight=-0.3),
        Reward(pose, weight=-1.0),
        Reward(effort, weight=-0.5),
        Reward(common_terms.action_rate, weight=-1.0),
        Reward(fidget, weight=-0.3),
        Reward(buzz, weight=-0.7),
        Reward(common_terms.strain, weight=-0.1),
        Reward(common_terms.stops, weight=-1.5),
        Reward(common_terms.collision, weight=-1.0),
    ),
    endings=by_name(
        Ending(tipped, limit=1.0, bounds=Bounds(0.05, 3.15)),
        Ending(sunk, limit=0.5, bounds=Bounds(0, 0.95)),
        Ending(knelt),
    ),
    randomise=by_name(
        Randomisation(friction, amount=USUAL_FRICTIONS, bounds=FRICTION_BOUNDS),
        Randomisation(common_terms.masses, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(pushes, amount=0.4),
        Randomisation(common_terms.noise, amount=1.0),
        Randomisation(imu, amount=0.04, bounds=Bounds(0, 0.5)),
        Randomisation(common_terms.zeros, amount=0.015, bounds=Bounds(0, 0.5)),
        Randomisation(common_terms.start, amount=0.1),
    ),
)

"""The terms of any walker, before `walkers_terms` has fitted them to its motors and its legs."""


def walkers_terms(actuation: Actuation, *, is_biped: bool, skids: bool, is_on_terrain: bool = False) -> Terms[Walk]:
    """The usual terms of a walker with these motors. It `skids` if its feet have to slide for it to turn."""
    gain_factors = motor_terms.BIPED_GAINS if is_biped else motor_terms.GAINS
    if is_on_terrain and not is_biped:  # Over the range of a guess, the softest legs stick and the stiffest kick.
        gain_factors = gain_factors._replace(guessed=gain_factors.known)
    terms = motor_terms.with_motors_varied(TERMS, actuation, gain_factors)
    if is_biped:
        terms = replace(terms, rewards=terms.rewards | by_name(Reward(stride, weight=1.5)))
    if skids:  # It turns in jerks, and would rather not turn at all than be charged for each.
        turning_rewards = by_name(Reward(turn, weight=0.1), Reward(course, weight=2.0), Reward(speed, weight=3.0))
        terms = replace(terms, rewards=terms.rewards | turning_rewards)
    return terms
