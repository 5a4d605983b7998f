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
from ppo.robots.task import Ending, Observation, Randomisation, Range, Reward, Terms, by_name, common_terms, motor_terms
from ppo.robots.task.common_terms import FACTOR_BOUNDS, USUAL_FACTORS
from ppo.robots.task.terms import Bounds

if TYPE_CHECKING:
    from ppo.robots.walk.task import Walk

# A reward of exp(-error / scale) is 1 when there is no error, and about a third when the error is the scale. A wide
# scale pays a beginner for any progress, and a narrow one pays for precision.
SPEED_SCALE = 0.35
"""The scale of the speed error, as a share of the top speed."""
TURN_SCALE = 0.4
"""The scale of the turning error, in rad/s."""
GAIT_SCALE = 0.2
"""The scale of the feet's mean squared error in height, with `lift` as the unit."""
CLEAR_OF_GROUND = 0.5
"""A foot at this share of `lift` counts as wholly up, so that `stride` does not pay for kicking higher."""

# What the robot's own sensors show. These docstrings are stored with each policy, as the meaning of its inputs.


def turning(robots: Walk) -> Array:
    """The gyroscope: rad/s about the base's x, y and z."""
    return robots.spin


def up(robots: Walk) -> Array:
    """The world's z axis in the base's frame: (0, 0, 1) when level."""
    return robots.up


def command(robots: Walk) -> Array:
    """Forwards and leftwards in m/s, and the turn to the left in rad/s."""
    return robots.command


def clock(robots: Walk) -> Array:
    """sin and cos of 2 pi * frequency * seconds. Both are 0 unless some part of the command is beyond 0.05."""
    angle = 2 * np.pi * robots.cycle
    return np.array([np.sin(angle), np.cos(angle)]).T * robots.is_moving[:, None]


# What only the critic sees. A docstring would be stored too, so these have comments.


def velocity(robots: Walk) -> Array:
    # The base's velocity in its own frame, in m/s.
    return robots.velocity


def base_height(robots: Walk) -> Array:
    # The hips' height above the ground, in metres.
    return robots.base_height


def foot_heights(robots: Walk) -> Array:
    # Each sole's height above the ground, in metres.
    return robots.foot_heights


# Rewards


def speed(robots: Walk) -> Array:
    """How near the velocity is to the command's, from 0 to 1."""
    return np.exp(-robots.speed_error / (SPEED_SCALE * robots.top_speed))


def turn(robots: Walk) -> Array:
    """How near the turning rate is to the command's, from 0 to 1."""
    return np.exp(-robots.turn_error / TURN_SCALE)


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
    return np.sin(2 * np.pi * (robots.cycle[:, None] + robots.phases)) * robots.is_moving[:, None]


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


# Endings


def tipped(robots: Walk, radians: float) -> Array:
    """Whether the base is more than this far from level."""
    return robots.up[:, Z] < np.cos(radians)


def sunk(robots: Walk, share: float) -> Array:
    """Whether the hips are below this share of their wanted height."""
    return robots.base_height < share * robots.height


def knelt(robots: Walk) -> Array:
    """Whether a joint is under the ground. Only the feet collide, so that stands for a knee or a body that hit it."""
    is_underground = robots.joint_heights < 0
    return np.asarray(is_underground.any(axis=1))


# Randomisations


def friction(robots: Walk, rows: Array, coefficients: Range) -> None:
    """Give all of a robot's feet one coefficient of sliding friction."""
    low, high = coefficients
    # Every shape gets it, but only the feet touch the ground. The first of a shape's three frictions is for sliding.
    robots.engine.field("geom_friction")[rows, :, 0] = robots.np_random.uniform(low, high, (len(rows), 1))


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
    ),
    critic_observations=by_name(
        Observation(velocity),
        Observation(base_height),
        Observation(foot_heights),
    ),
    rewards=by_name(
        Reward(speed, weight=2.0),
        Reward(turn, weight=1.5),
        Reward(gait, weight=1.0),
        Reward(stride, weight=0.0),  # Only a biped needs it.
        Reward(tilt, weight=-5.0),
        Reward(height, weight=-3.0),
        Reward(bounce, weight=-0.5),
        Reward(wobble, weight=-0.03),
        Reward(slip, weight=-0.3),
        Reward(pose, weight=-1.0),
        Reward(effort, weight=-0.5),
        Reward(common_terms.action_rate, weight=-0.5),
        Reward(fidget, weight=-0.1),
    ),
    endings=by_name(
        Ending(tipped, limit=1.0, bounds=Bounds(0.05, 3.15)),
        Ending(sunk, limit=0.5, bounds=Bounds(0, 0.95)),
        Ending(knelt),
    ),
    randomise=by_name(
        Randomisation(friction, amount=(0.5, 1.25), bounds=Bounds(0.01, 10)),
        Randomisation(common_terms.masses, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(motor_terms.gains, amount=USUAL_FACTORS, bounds=FACTOR_BOUNDS),
        Randomisation(motor_terms.delay, amount=(0.0, 0.015), bounds=Bounds(0, 0.02)),  # At most a step.
        Randomisation(pushes, amount=0.4),
        Randomisation(common_terms.noise, amount=1.0),
        Randomisation(common_terms.start, amount=0.1),
    ),
)

BIPED_TERMS = replace(TERMS, rewards=TERMS.rewards | by_name(Reward(stride, weight=1.5)))
