"""A legged robot follows commands for its forward speed, sideways speed and turning."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots import ground
from ppo.robots.common_terms import squares
from ppo.robots.engines import make_engine
from ppo.robots.legs import find_feet, hip_height, phases_of
from ppo.robots.robot import Motors, Robot
from ppo.robots.settings import WalkSettings, three_numbers
from ppo.robots.task import TOUCHES, Task
from ppo.robots.walk_terms import TERMS

GRAVITY = 9.81
STILL = 0.05
"""A command with no part above this means to stand."""
SECONDS_A_COMMAND, SECONDS_A_PUSH = 5.0, 5.0


class Walk(Task):
    dt, substeps, episode_steps, usual_terms = 0.02, 3, 500, TERMS
    least_reward = 0.0  # Or falling at once could pay.
    remembered = (*Task.remembered, "command", "is_steered", "push_speed", "feet", "_error_sums")

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        given = WalkSettings.read(kwargs)
        robot = Robot(given, is_mobile=True, is_drawn=is_drawn)
        feet = find_feet(robot, given.feet)
        self.foot_names, self.phases = [robot.model.body(foot.link).name for foot in feet], phases_of(feet)
        # All else follows from the robot's weight and from the time that its leg would take to swing.
        size = hip_height(robot, feet)
        for name, least, most in (("height", 0.5, 1.5), ("lift", 0.01, 0.7), ("roughness", 0, 1)):
            if (metres := getattr(given, name)) and not least * size <= metres <= most * size:
                raise InputError(
                    f"ENV_KWARGS.{name} is {metres:g}, and the hips are {size:.2g} m up in the pose. "
                    f"Give {least * size:.2g} to {most * size:.2g}, in metres."
                )
        swing_time, self.height = np.sqrt(size / GRAVITY), given.height or 0.95 * size
        self.is_biped = len(feet) == 2
        if not self.is_biped:
            self.usual_terms = TERMS | {
                "rewards": TERMS["rewards"] | {"stride": TERMS["rewards"]["stride"]._replace(value=0.0)}
            }
        lift, reach = (0.14, 0.45) if self.is_biped else (0.22, 0.6)
        self.frequency, self.lift = given.frequency or round(0.36 / swing_time, 2), given.lift or lift * size
        self.commands = np.array(given.commands or np.array([1, 0.5, 1]) * min(1, np.sqrt(size / 0.2)))
        self.top_speed, self._ground = max(self.commands[:2].max(), 0.1), given.roughness
        legs = [body for body in range(1, robot.model.nbody) if any(foot.leg[0] in robot.chain(body) for foot in feet)]
        robot.choose_motors([*legs, *(body for foot in feet for body in robot.chain(foot.link))])
        stiffness = np.full(len(robot.powered), robot.mass * GRAVITY * size)
        robot.add_motors(Motors(stiffness, 0.12 * swing_time * stiffness, stiffness, 0.006 * swing_time**2 * stiffness))
        self.action_scale = robot.action_scale(reach * robot.radians(robot.acted))
        self._radii, self._rest = np.array([foot.radius for foot in feet]), -min(foot.sole[2] for foot in feet)
        self._hips = size - self._rest
        _mark(robot, feet)
        super().__init__(robot, num_envs, max_episode_steps, is_drawn)

    @property
    def roughness(self) -> float:
        """From the lowest point of the ground to the highest, in metres."""
        return self._ground

    @roughness.setter
    def roughness(self, metres: float) -> None:
        if metres != self._ground:
            if not self.model.nhfield or not metres >= 0:
                raise InputError("roughness can change only to 0 or more, and only if ENV_KWARGS.roughness is above 0.")
            saved, self._ground, self.model.hfield_size[0, 2] = self.engine.saved(), metres, max(metres, 1e-6)
            self.engine.close()  # A batch has its own copy of the ground.
            self.engine = make_engine(self.robot.settings.engine, self.model, self.num_envs, self.substeps)
            self.engine.load(saved)

    def prepare(self) -> None:
        rows, model = self.num_envs, self.model
        self.command, self.is_steered = np.zeros((rows, 3)), np.zeros(rows, bool)
        self.push_speed, self._error_sums = np.zeros((2, rows))
        self.feet = np.zeros((rows, len(self.phases), 3))
        self._soles = [model.site(f"foot {number}").id for number in range(len(self.phases))]
        # A joint that is near the ground even in the pose, as an ankle is, may touch it.
        levels = {name: self.robot.data.joint(name).xanchor[2] + self._rest for name in self.joints}
        self._joint_links = sorted({model.joint(name).bodyid[0] for name in levels if levels[name] > self.height / 5})

    def before_randomising(self, rows: Array) -> None:
        self.push_speed[rows] = self._error_sums[rows] = 0

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        qpos, command = self.engine.qpos, three_numbers(options, "command")
        if self._ground:
            qpos[rows, :2] = self.np_random.uniform(-4, 4, (len(rows), 2))
        self.engine.locate(rows)
        soles = self.engine.sites[rows][:, self._soles]
        qpos[rows, 2] -= (soles[..., 2] - self._radii - ground.level_under(soles, self._ground)).min(axis=1)
        self.command[rows] = self._new_commands(len(rows)) if command is None else command
        self.is_steered[rows] = command is not None

    def drive(self, action: Array) -> None:
        self.engine.ctrl[:, : len(self.joints)] = self.pose + self.action_scale * action
        chances = self.np_random.random((2, self.num_envs))
        if len(rows := (chances[0] < self.dt / SECONDS_A_PUSH).nonzero()[0]):
            self.engine.qvel[rows, :2] += self.push_speed[rows, None] * self.np_random.uniform(-1, 1, (len(rows), 2))
        self._to_command = ((chances[1] < self.dt / SECONDS_A_COMMAND) & ~self.is_steered).nonzero()[0]

    def sense(self, restarted: Array) -> None:
        super().sense(restarted)
        engine, roughness = self.engine, self._ground
        turn = _rotations(engine.qpos[:, 3:7])
        self.up, self.velocity, self.spin = turn[:, 2], np.vecmat(engine.qvel[:, :3], turn), engine.qvel[:, 3:6]
        self.base_height = engine.qpos[:, 2] + self._hips - ground.level_under(engine.qpos, roughness)
        feet, links = engine.sites.take(self._soles, axis=1), engine.links[:, self._joint_links]
        self.foot_velocities, self.feet = (feet - self.feet) / self.dt, feet
        self.foot_velocities[restarted] = 0
        self.foot_heights = feet[..., 2] - self._radii - ground.level_under(feet, roughness)
        self.contacts = self.foot_heights < 0.1 * self.lift
        self.joint_heights = links[..., 2] - ground.level_under(links, roughness)
        self.speed_error = np.sqrt(squares(self.velocity[:, :2] - self.command[:, :2]))
        self.turn_error = np.abs(self.spin[:, 2] - self.command[:, 2])
        self.cycle = self.age * (self.dt * self.frequency) % 1
        self.is_moving = np.abs(self.command).max(axis=1) > STILL

    def report(self) -> tuple[dict[str, Array], Array]:
        """The step has been judged, so a new command may now be shown."""
        if len(rows := self._to_command):
            self.command[rows] = self._new_commands(len(rows))
            self.is_moving = np.abs(self.command).max(axis=1) > STILL
        self._error_sums += self.speed_error
        is_success = self._error_sums < 0.3 * self.top_speed * self.age
        return {"speed_error": self.speed_error, "turn_error": self.turn_error}, is_success

    def _new_commands(self, count: int) -> Array:
        """One in ten is to stand, and some leave a part out, as a person who steers does."""
        commands = self.commands * self.np_random.uniform(-1, 1, (count, 3))
        return commands * (self.np_random.random((count, 3)) > 0.15) * (self.np_random.random((count, 1)) > 0.1)


def _mark(robot: Robot, feet: list[Any]) -> None:
    """Let the feet touch the ground, and put a site in each."""
    by_id = {geom.id: geom for geom in robot.spec.geoms}
    for number, foot in enumerate(feet):
        for geom in map(by_id.__getitem__, foot.geoms):
            geom.priority, geom.condim, geom.margin, geom.gap, geom.friction[0] = TOUCHES, 3, 0, 0, 1.0
            geom.parent.fuse = False  # How soft a contact is depends on its link.
            geom.solref, geom.solimp = (0.02, 1), (0.9, 0.95, 0.001, 0.5, 2)
        link = robot.data.body(foot.link)
        centre = link.xmat.reshape(3, 3).T @ (foot.sole + np.array([0, 0, foot.radius]) - link.xpos)
        robot.spec.body(link.name).add_site(name=f"foot {number}", pos=centre, group=5)


def _rotations(quats: Array) -> Array:
    """[N, 3, 3] from [N, 4], in one product."""
    return ((quats[:, :, None] * quats[:, None]).reshape(-1, 16) @ _PRODUCTS).reshape(-1, 3, 3)


def _products() -> Array:
    """A rotation's entries are quadratic in its quaternion q: column j is the vector part of q * e_j * conj(q)."""
    units, table = np.eye(4), np.zeros((4, 4, 3, 3))
    for a, b, j in np.ndindex(4, 4, 3):
        mujoco.mju_mulQuat(left := np.zeros(4), units[a], units[j + 1])
        mujoco.mju_mulQuat(whole := np.zeros(4), left, units[b] * [1, -1, -1, -1])
        table[a, b, :, j] = whole[1:]
    return table.reshape(16, 9)


_PRODUCTS = _products()
