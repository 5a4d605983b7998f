"""The randomisations of the motors, which any task may have.

Each is called as episodes begin. `robots` is the `Task`, a batch of robots, and `rows` are the numbers of those that
are being reset. Values are drawn uniformly from the given range.
"""

import numpy as np

from ppo.base import Array
from ppo.robots.task.base import Task
from ppo.robots.task.terms import Range


def gains(robots: Task, rows: Array, factors: Range) -> None:
    """Scale each motor's stiffness, and its damping, by a factor of its own."""
    motors = robots.actuation.motors
    low, high = factors
    stiffness_factors, damping_factors = robots.np_random.uniform(low, high, (2, len(rows), len(motors.stiffness)))
    stiffness = stiffness_factors * motors.stiffness
    damping = damping_factors * motors.damping

    # MuJoCo's actuator pulls with gain[0] * target + bias[1] * angle + bias[2] * speed.
    columns = robots.scene.robot.motors
    gain = robots.engine.field("actuator_gainprm")
    bias = robots.engine.field("actuator_biasprm")
    gain[rows, columns, 0] = stiffness
    bias[rows, columns, 1] = -stiffness
    bias[rows, columns, 2] = -damping


def delay(robots: Task, rows: Array, seconds: Range) -> None:
    """Make the motors late. They get a blend of the last two actions, so a delay is at most a step."""
    low, high = seconds
    steps = robots.np_random.uniform(low, high, len(rows)) / robots.dt
    robots.delay[rows, 0] = np.minimum(steps, 1)
