"""A robot in plain MuJoCo, with sensors and motors that a controller can be plugged into.

A legged robot's base has the first seven numbers of `qpos`, a position and a quaternion,
and the first six of `qvel`: a velocity along the world's axes, and a spin about its own. A `Design` has the
controller's numbers, such as its joints and its step `dt`.
"""

import copy
from collections import deque

import mujoco
import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import Design, Joints
from ppo.tools.hardware.rules import Sensors
from ppo.tools.hardware.stage import Conditions, Stage
from ppo.tools.hardware.tasks import Lifting

GROUND = "the ground"
STANDING_TILT = 0.2
"""The most radians from level at which a robot has got up."""
SKY = 1000.0
"""The metres from which the ground is looked down on."""

_WORLD = 0
_DOWN = np.array([0.0, 0, -1])
_ONLY_GROUND = np.array([1, 0, 0, 0, 0, 0], np.uint8)
"""The groups of geoms that a ray can hit. The ground alone is in the first."""


class Simulation:
    """One episode of a robot on its stage. Arrays are [joints], in the order of the design's."""

    def __init__(
        self, stage: Stage, design: Design, conditions: Conditions, rng: np.random.Generator, episode: int = 0
    ) -> None:
        self._stage = stage
        self._rng = rng
        self._noise = stage.noise if conditions.is_noisy else {}
        self._model = model = _model_under(stage, design.joints, conditions)
        self._data = mujoco.MjData(model)
        self._data.qpos[:] = stage.qpos if stage.starts is None else stage.starts[episode % len(stage.starts)]
        self._collision_names: dict[tuple[int, int], str] = {}
        """The name of each pair of shapes that has touched so far. It is empty for a foot on the ground."""

        names = design.joints.names
        self._angle_columns = np.array([model.joint(name).qposadr[0] for name in names])
        self._speed_columns = np.array([model.joint(name).dofadr[0] for name in names])
        self._motors = np.array([model.actuator(name).id for name in names])
        self._half_play = design.joints.backlash / 2
        self._radian = design.joints.radian
        self._scan_points = design.scan_points

        self._substeps = round(design.dt / model.opt.timestep)
        # The delay is some whole steps, which targets spend in a queue, and then some substeps of the physics.
        late_steps, self._late_substeps = divmod(round(conditions.delay / model.opt.timestep), self._substeps)
        first_targets = self.angles * ~design.joints.is_wheel
        self._targets_on_their_way = deque([first_targets] * late_steps)
        self._data.ctrl[self._motors] = first_targets
        mujoco.mj_forward(model, self._data)
        self._floor = self._ground_under(np.zeros(2))
        self._is_on_a_floor = np.count_nonzero(model.geom_bodyid == _WORLD) == 1

        self._object_width = design.task.width if isinstance(design.task, Lifting) else 0.0
        self._tracked = deque([self._data.qpos[-7:].copy()], maxlen=round(stage.tracker_delay / design.dt) + 1)
        """The poses of a lifter's object, from the one that its tracker shows now."""
        self._tracker_offset = self._with_noise(np.zeros(3), "tracker") / 2

    @property
    def angles(self) -> Array:
        """The joints' true angles."""
        return self._data.qpos[self._angle_columns]

    @property
    def speeds(self) -> Array:
        """The joints' true speeds."""
        return self._data.qvel[self._speed_columns]

    @property
    def pulls(self) -> Array:
        """What each motor pulled with at the end of the last step, before its back EMF is taken off.

        A pull of the motor's `torque` is the most that it can give at its speed.
        """
        return self._data.actuator_force[self._motors]

    @property
    def has_blown_up(self) -> bool:
        """Whether MuJoCo has met numbers too large to go on with, and has started again."""
        return self._data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number > 0

    @property
    def has_sunk(self) -> bool:
        """Whether a walker's base is so low that it has fallen."""
        if self._stage.is_arm:
            return False
        rise = 0.0 if self._is_on_a_floor else self._ground_under(self._data.qpos[:2]) - self._floor
        return bool(self._data.qpos[2] - rise < self._stage.fallen_height)

    @property
    def progress(self) -> float:
        """How far along x a walker has got."""
        return float(self._data.qpos[0])

    @property
    def is_standing(self) -> bool:
        """Whether a legged robot is level and high, with nothing but its feet touching."""
        is_level = self._base_axes()[2, 2] > np.cos(STANDING_TILT)
        return bool(is_level and self._data.qpos[2] > self._stage.standing_height and not self.collisions())

    @property
    def is_in_the_air(self) -> bool:
        """Whether nothing touches the ground."""
        return _WORLD not in self._model.geom_bodyid[self._data.contact.geom]

    def outcome(self) -> Array:
        """What the goal asks for, [3]: a walker's speeds forwards, to the left and turning, or a place for an arm."""
        if self._stage.lifted:
            return self._data.body(self._stage.lifted).xpos.copy()
        if self._stage.hand:
            return self._data.site(self._stage.hand).xpos.copy()
        forwards, leftwards, _ = self._data.qvel[:3] @ self._base_axes()
        return np.array([forwards, leftwards, self._data.qvel[5]])

    def read_sensors(self) -> Sensors:
        """What the robot's sensors show, with their noise."""
        joints = Sensors(
            angles=self._with_noise(self.angles, "joint_angles", unit=self._radian),
            speeds=self._with_noise(self.speeds, "joint_speeds", unit=self._radian),
            turning=np.zeros(3),
            up=np.zeros(3),
        )
        if self._stage.lifted:
            return self._with_tracker(joints)
        if self._stage.hand:
            return joints
        return joints._replace(
            turning=self._with_noise(self._data.qvel[3:6].copy(), "turning"),
            up=self._with_noise(self._base_axes()[2], "up"),
            scan=self._with_noise(self._scan(), "scan"),
        )

    def step(self, targets: Array) -> None:
        """Send the motors new targets, and let one of the controller's steps go by."""
        self._targets_on_their_way.append(targets.copy())
        # For the part of the delay that is less than a step, the motors still have their old targets.
        if self._late_substeps:
            mujoco.mj_step(self._model, self._data, self._late_substeps)
        self._data.ctrl[self._motors] = self._through_backlash(self._targets_on_their_way.popleft())
        mujoco.mj_step(self._model, self._data, self._substeps - self._late_substeps)
        self._tracked.append(self._data.qpos[-7:].copy())

    def push(self, speed: float) -> None:
        """Change a walker's velocity by this many m/s, in a random direction along the ground."""
        direction = self._rng.uniform(0, 2 * np.pi)
        self._data.qvel[:2] += speed * np.array([np.cos(direction), np.sin(direction)])

    def collisions(self) -> set[str]:
        """What is touching, other than a foot on the ground, each as "one link and another"."""
        contacts = self._data.contact
        names = set()
        # MuJoCo also lists shapes that are only near, at a distance above 0.
        for (one, other), distance in zip(contacts.geom.tolist(), contacts.dist.tolist(), strict=True):
            if distance < 0:
                if (one, other) not in self._collision_names:
                    self._collision_names[one, other] = self._name_of_collision(one, other)
                names.add(self._collision_names[one, other])
        return names - {""}

    def _with_tracker(self, sensors: Sensors) -> Sensors:
        """The readings with the object's pose, late and a little off. Its turn is off by as much at its own width."""
        pose = self._tracked[0]
        turn = self._with_noise(pose[3:], "tracker", unit=1 / (2 * self._object_width))
        place = self._with_noise(pose[:3], "tracker") + self._tracker_offset
        return sensors._replace(object_place=place, object_turn=turn / np.linalg.norm(turn))

    def _scan(self) -> Array:
        """The ground's height at each of the scan's points, less the base's."""
        if not len(self._scan_points):
            return np.zeros(0)
        x, y = self._base_axes()[:2, 0]
        places = self._data.qpos[:2] + self._scan_points @ np.array([[x, y], [-y, x]]) / np.hypot(x, y)
        return np.array([self._ground_under(place) for place in places]) - self._data.qpos[2]

    def _ground_under(self, place: Array) -> float:
        eye = np.append(place, SKY)
        return SKY - mujoco.mj_ray(self._model, self._data, eye, _DOWN, _ONLY_GROUND, True, -1, None)

    def _through_backlash(self, targets: Array) -> Array:
        """The targets as the joints feel them. Within half of the play from its target, a joint is not pulled."""
        return targets - np.minimum(np.maximum(targets - self.angles, -self._half_play), self._half_play)

    def _name_of_collision(self, one: int, other: int) -> str:
        """The links of two shapes in words, or nothing for a foot on the ground or an object where it belongs."""
        inner, outer = sorted(self._model.geom_bodyid[[one, other]].tolist())
        if inner == _WORLD and (one in self._stage.feet or other in self._stage.feet):
            return ""
        if self._name_of(outer) == self._stage.lifted and (inner == _WORLD or self._hangs_from_carrier(inner)):
            return ""
        return f"{self._name_of(outer)} and {self._name_of(inner)}"

    def _hangs_from_carrier(self, body: int) -> bool:
        while body != _WORLD and self._name_of(body) != self._stage.carrier:
            body = self._model.body_parentid[body]
        return body != _WORLD

    def _name_of(self, body: int) -> str:
        return GROUND if body == _WORLD else self._model.body(body).name

    def _base_axes(self) -> Array:
        """A [3, 3] matrix whose columns are the base's axes in the world."""
        matrix = np.zeros(9)
        mujoco.mju_quat2Mat(matrix, self._data.qpos[3:7])
        return matrix.reshape(3, 3)

    def _with_noise(self, values: Array, observation: str, unit: Array | float = 1.0) -> Array:
        """The values with the uniform noise of the observation of this name, if it has any."""
        largest = self._noise.get(observation)
        return values + unit * self._rng.uniform(-largest, largest, len(values)) if largest else values


def _model_under(stage: Stage, joints: Joints, conditions: Conditions) -> mujoco.MjModel:
    """A copy of the stage's model, with the motors that the controller asks for, under the conditions."""
    model = copy.copy(stage.model)
    motors = [model.actuator(name).id for name in joints.names]
    # A servo pulls with gain[0] * target + bias[1] * angle + bias[2] * speed, within its range. The back EMF brakes
    # the joint beside that, so the bias gives as much back. It is no gain, and the conditions leave it as it is.
    model.actuator_gainprm[motors, 0] = conditions.gains * np.where(joints.is_wheel, joints.damping, joints.stiffness)
    model.actuator_biasprm[motors, 1] = -conditions.gains * joints.stiffness
    model.actuator_biasprm[motors, 2] = model.actuator_damping[motors] - conditions.gains * joints.damping
    model.actuator_forcerange[motors] = np.outer(joints.torque, [-1, 1])

    if conditions.load:
        # `body_weldid` is the world for a body that no joint moves.
        moving_mass = model.body_mass[model.body_weldid != _WORLD].sum()
        model.body(stage.carrier).mass += conditions.load * moving_mass
        mujoco.mj_setConst(model, mujoco.MjData(model))
    return model
