"""A batch of walkers: their commands, their pushes, and the arrays that their terms read.

A term is a function that gives one reward, observation or ending. Each array has a row for each robot, and `rows` are
the numbers of some robots. The pose is the joints' angles at rest, and `lift` is how high a swinging foot should rise.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import assign_joints, posed_robot
from ppo.robots.anatomy.stance import leg_links, stand_up
from ppo.robots.engines import make_engine
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.motors.legs import fit_leg_motors
from ppo.robots.scenes import Ground, add_site, ground
from ppo.robots.scenes.collisions import let_feet_touch_ground
from ppo.robots.task import Report
from ppo.robots.task.floating import FloatingTask
from ppo.robots.task.settings import three_numbers
from ppo.robots.task.smoothing import share_in_a_step
from ppo.robots.walk.gait import plan_gait
from ppo.robots.walk.guide import Guide, plan_guide
from ppo.robots.walk.legs import Legs
from ppo.robots.walk.settings import WalkSettings
from ppo.robots.walk.terms import walkers_terms

STILL = 0.05
"""A command with no part above this means to stand."""

# The mean seconds between new commands, and between pushes. An episode has about two of each.
SECONDS_A_COMMAND = 5.0
SECONDS_A_PUSH = 5.0

CHANCE_TO_STAND = 0.1
CHANCE_OF_A_ZERO = 0.15
"""The chances that a random command is all 0, and that one part of it is, as when a person steers."""
LEAST_TOP_SPEED = 0.1
"""The least m/s by which speed errors are measured, so that a robot which is only to turn has a scale too."""
SUCCESS_ERROR = 0.3
"""An episode is a success if the mean error of its strides' speeds is under this share of the top speed."""
CONTACT_HEIGHT = 0.1
"""A foot counts as on the ground below this share of `lift`."""
ANKLE_DIVISOR = 5
"""A joint that the pose puts under a fifth of the hips' wanted height is an ankle, and may touch the ground."""
SMOOTHING_AT_REST = 4
"""A robot that stands without balancing is smoothed this many times more, or stiff, late motors would rock it."""
BIPED_COMMAND_SMOOTHING = 0.3
"""The seconds in which a biped follows a new command. If it stopped or turned round at once, it would fall."""
DRIFT_STRIDES = 0.6
"""The time constant with which `drift` follows the errors, in strides."""
START_SPREAD = 4
"""On rough ground, a robot starts up to this many metres from the middle, so that it meets different bumps."""

PLANAR = slice(0, 2)
"""The x and y of a vector, or the forward and sideways speeds of a command."""
TURN = 2
"""The place of the turning rate in a command."""


class Walk(FloatingTask):
    """A batch of legged robots, each of which follows a command. `kwargs` are the `WalkSettings`."""

    dt = 0.02
    longest_substep = 0.02 / 3
    episode_steps = 500
    least_reward = 0.0  # Or falling at once could pay.
    settings: WalkSettings
    remembered = (
        *("command", "smooth_command", "is_steered", "push_speed", "feet"),
        *("drift", "_error_sums", "_roughness_met"),
    )

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        settings = WalkSettings.read(kwargs)
        robot = posed_robot(settings, is_mobile=True, is_drawn=is_drawn)
        self.stance = stand_up(robot, settings.feet)
        self.foot_names = [robot.link_name(foot.link) for foot in self.stance.feet]
        joints = assign_joints(robot, leg_links(robot, self.stance), order=settings.joints)
        actuation = fit_leg_motors(robot, joints, self.stance, settings)
        legs = Legs(robot, self.stance, joints.moved)
        skids = legs.are_chains and bool(legs.striding.skids[TURN])
        self.usual_terms = walkers_terms(actuation, settings, is_biped=self.stance.is_biped, skids=skids)

        dt = self.step_seconds(settings)
        motors = actuation.moved_motors
        gait = plan_gait(self.stance, legs, settings, foot_names=self.foot_names, top_speeds=motors.top_speed, dt=dt)
        if isinstance(settings.guide, dict):
            self.guide = Guide.from_rows(settings.guide, joints.moved)
        else:
            self.guide = plan_guide(
                self.stance, legs, gait, motors, mass=robot.mass, smoothing=settings.smoothing, share=settings.guide
            )
        self.following = share_in_a_step(dt, settings.smoothing)
        """The share of the way to what is wanted that a target goes in one step."""
        at_rest = 1 if self.stance.is_biped else SMOOTHING_AT_REST
        self.following_at_rest = share_in_a_step(dt, at_rest * settings.smoothing)
        """The same share while the command is to stand."""
        usual_smoothing = BIPED_COMMAND_SMOOTHING if self.stance.is_biped else 0.0
        self.command_smoothing = usual_smoothing if settings.command_smoothing is None else settings.command_smoothing
        self.command_following = share_in_a_step(dt, self.command_smoothing)
        """The share of the way to the command that `smooth_command` goes in one step."""

        self.height = gait.height
        self.frequency = gait.frequency
        self.lift = gait.lift
        self.commands = gait.commands
        self.phases = gait.phases
        self.top_speed = max(gait.commands[PLANAR].max(), LEAST_TOP_SPEED)
        self._roughness = settings.roughness

        let_feet_touch_ground(robot, self.stance.feet)
        for number, foot in enumerate(self.stance.feet):
            add_site(robot, _foot_site(number), link=foot.link, point=robot.point_in_link(foot.link, foot.centre))
        super().__init__(
            settings,
            robot,
            actuation,
            num_envs=num_envs,
            max_episode_steps=max_episode_steps,
            is_drawn=is_drawn,
            ground=Ground(roughness=settings.roughness),
        )

    @property
    def roughness(self) -> float:
        """The metres from the lowest point of the ground to the highest. A curriculum sets it."""
        return self._roughness

    @roughness.setter
    def roughness(self, metres: float) -> None:
        if metres == self._roughness:
            return
        was_built_rough = ground.roughness_of(self.model) > 0
        if not (was_built_rough and metres >= 0):
            raise InputError("roughness can change only to 0 or more, and only if ENV_KWARGS.roughness is above 0.")
        self._roughness = metres
        ground.set_roughness(self.model, metres)

        # An engine has its own copy of the ground, so it is made again.
        snapshot = self.engine.snapshot()
        self.engine.close()
        self.engine = make_engine(self.settings.engine, self.scene, self.num_envs)
        self.engine.restore(snapshot)

    def prepare(self) -> None:
        """Make the walkers' own arrays, and find the feet and knees in the scene."""
        super().prepare()
        robots = self.num_envs
        feet = self.stance.feet
        self.command = np.zeros((robots, 3))
        """Each robot's wanted speed forwards and to the left, and its wanted turning rate."""
        self.smooth_command = np.zeros((robots, 3))
        """The command after its filter, which is what the policy sees and the guide follows."""
        self.is_steered = np.zeros(robots, bool)
        """Whether each robot's command was given, and so is not to change at random."""
        self.push_speed = np.zeros(robots)
        """The most m/s by which a push changes each robot's velocity."""
        self.feet = np.zeros((robots, len(feet), 3))
        """Where each foot's centre is in the world."""
        self.drift = np.zeros((robots, 3))
        """Each robot's speeds less its command, averaged over about a stride, so that its swaying does not count."""
        self._error_sums = np.zeros(robots)
        """The sum of the errors of each episode's strides so far."""
        self._roughness_met = np.zeros(robots)
        """The roughness of the ground that each robot was last on."""

        self._foot_sites = [self.scene.site(_foot_site(number)) for number in range(len(feet))]
        self._foot_radii = np.array([foot.radius for foot in feet])
        self._hips_above_base = self.stance.hip_height - self.stance.base_above_ground
        self._high_joint_links = self._find_high_joint_links()

    def before_randomising(self, rows: Array) -> None:
        """Clear these robots' pushes and errors."""
        super().before_randomising(rows)
        self.drift[rows] = 0
        self.smooth_command[rows] = 0
        self.push_speed[rows] = 0
        self._error_sums[rows] = 0

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Set these robots on the ground, and give each a random command or the option "command"."""
        command = three_numbers(options, "command")
        positions = self.engine.qpos[:, self.base.position]
        if self._roughness:
            positions[rows, PLANAR] = self.np_random.uniform(-START_SPREAD, START_SPREAD, (len(rows), 2))
        self.engine.locate(rows)
        feet = self.engine.sites[rows][:, self._foot_sites]
        # `positions` is a view of `qpos`, so this raises or lowers each robot until its lowest sole is on the ground.
        positions[rows, Z] -= self._heights_of_soles(feet).min(axis=1)
        self._roughness_met[rows] = self._roughness

        self.command[rows] = self._random_commands(len(rows)) if command is None else command
        self.is_steered[rows] = command is not None

    def drive(self, action: Array) -> None:
        """Move the targets towards the guide's plus the action, push some robots, and pick some for new commands."""
        self._follow_ground()
        is_moving = self._are_told_to_move()[:, None]
        stride = self.guide.offsets(self._cycle(), self.smooth_command) * is_moving
        wanted = self.pose + stride + self.action_scale * action
        following = np.where(is_moving, self.following, self.following_at_rest)
        low, high = self.target_limits
        self.targets = np.minimum(np.maximum(self.targets + following * (wanted - self.targets), low), high)

        push_draws, command_draws = self.np_random.random((2, self.num_envs))

        (pushed,) = (push_draws < self.dt / SECONDS_A_PUSH).nonzero()
        if len(pushed):
            velocities = self.engine.qvel[:, self.base.velocity]
            directions = self.np_random.uniform(-1, 1, (len(pushed), 2))
            velocities[pushed, PLANAR] += self.push_speed[pushed, None] * directions

        # `report` changes their commands, so that this step is rewarded for the one that the policy saw.
        is_due = (command_draws < self.dt / SECONDS_A_COMMAND) & ~self.is_steered
        (self._due_a_command,) = is_due.nonzero()

    def sense(self, restarted: Array) -> None:
        """Measure each robot's base and legs, and how well it follows its command."""
        super().sense(restarted)
        self._sense_height()
        self._sense_legs(restarted)
        self.speed_error = lengths(self.velocity[:, PLANAR] - self.command[:, PLANAR])
        self.turn_error = np.abs(self.spin[:, Z] - self.command[:, TURN])
        errors = np.column_stack([self.velocity[:, PLANAR], self.spin[:, Z]]) - self.smooth_command
        errors[restarted] = 0
        self.drift += min(self.dt * self.frequency / DRIFT_STRIDES, 1) * (errors - self.drift)
        self.cycle = self._cycle()
        """How far through its stride each robot's clock is, from 0 to 1."""
        self.is_moving = self._are_told_to_move()

    def report(self) -> Report:
        """Report the errors. The step has been rewarded, so the robots that are due a new command get it now."""
        rows = self._due_a_command
        if len(rows):
            self.command[rows] = self._random_commands(len(rows))
        self._error_sums += lengths(self.drift[:, PLANAR])
        is_success = self._error_sums < SUCCESS_ERROR * self.top_speed * self.age
        return Report({"speed_error": self.speed_error, "turn_error": self.turn_error}, is_success)

    def _follow_ground(self) -> None:
        """If the roughness has changed under some robots, move each so that its lowest sole is as far above the ground.

        This waits for a step, so that it comes to the same whether a resume sets the roughness or the state first.
        """
        (rows,) = (self._roughness_met != self._roughness).nonzero()
        if len(rows):
            feet = self.feet[rows]
            soles = feet[..., Z] - self._foot_radii
            old_heights = soles - self._roughness_met[rows, None] * ground.level_under(feet, roughness=1)
            rises = old_heights.min(axis=1) - self._heights_of_soles(feet).min(axis=1)
            self.engine.qpos[:, self.base.position][rows, Z] += rises
            self.feet[rows, :, Z] += rises[:, None]
            self._roughness_met[rows] = self._roughness

    def before_observing(self) -> None:
        """Take the command through its filter."""
        share = self.command_following
        self.smooth_command = (1 - share) * self.smooth_command + share * self.command
        self.is_moving = self._are_told_to_move()

    def _sense_height(self) -> None:
        """Set `base_height`, which is that of the hips above the ground."""
        positions = self.engine.qpos[:, self.base.position]
        self.base_height = positions[:, Z] + self._hips_above_base - ground.level_under(positions, self._roughness)

    def _sense_legs(self, restarted: Array) -> None:
        """Set the feet's places, velocities, heights and contacts, and the heights of the joints above the ankles."""
        feet = self.engine.sites.take(self._foot_sites, axis=1)
        self.foot_velocities = (feet - self.feet) / self.dt
        self.foot_velocities[restarted] = 0  # Their last places are from another episode.
        self.feet = feet
        self.foot_heights = self._heights_of_soles(feet)
        self.contacts = self.foot_heights < CONTACT_HEIGHT * self.lift

        links = self.engine.links[:, self._high_joint_links]
        self.joint_heights = links[..., Z] - ground.level_under(links, self._roughness)

    def _heights_of_soles(self, feet: Array) -> Array:
        """How far each sole is above the ground: [robots, feet] from the feet's centres, [robots, feet, 3]."""
        return feet[..., Z] - self._foot_radii - ground.level_under(feet, self._roughness)

    def _find_high_joint_links(self) -> list[int]:
        """The scene's numbers for the links of the moved joints that are well above the ground in the pose."""
        links = set()
        for joint in self.joints:
            height = self.robot.anchor(joint)[Z] + self.stance.base_above_ground
            if height > self.height / ANKLE_DIVISOR:
                links.add(self.model.joint(joint).bodyid[0])
        return sorted(links)

    def _cycle(self) -> Array:
        return self.age * (self.dt * self.frequency) % 1

    def _are_told_to_move(self) -> Array:
        return np.abs(self.smooth_command).max(axis=1) > STILL

    def _random_commands(self, count: int) -> Array:
        """New commands, [count, 3]. Some are to stand, and some leave a part out."""
        commands = self.commands * self.np_random.uniform(-1, 1, (count, 3))
        has_part = self.np_random.random((count, 3)) > CHANCE_OF_A_ZERO
        is_to_move = self.np_random.random((count, 1)) > CHANCE_TO_STAND
        return commands * has_part * is_to_move


def _foot_site(number: int) -> str:
    return f"foot {number}"
