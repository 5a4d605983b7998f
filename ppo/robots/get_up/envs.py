"""The two environments of `GetUp-v0`: one robot for `gymnasium.make`, and a batch for `gymnasium.make_vec`.

The `ppo_*` members are hooks that ppo looks for on an environment. `docs/environments.md` describes them.
"""

from ppo.base import Array
from ppo.robots.geometry.vectors import X, Z
from ppo.robots.get_up.controller import get_up_controller, get_up_stage
from ppo.robots.get_up.description import check_standing, describe_rising
from ppo.robots.get_up.recipe import get_up_params
from ppo.robots.get_up.task import GetUp
from ppo.robots.get_up.view import get_up_view
from ppo.robots.scenes.view import View
from ppo.robots.task.description import Lines, PoseCheck, captions, room_for_captions
from ppo.robots.task.recipe import Params
from ppo.robots.task.single import OneRobot, metadata_for

KNOCK_SPEED = 1.5
KNOCK_SPIN = 3.0
"""The space bar throws the robot up at that many hips' heights in a swing time, and rolls it by this many radians."""


class Risers(GetUp):
    """The batch that trains, with all that this task tells the trainer."""

    def recipe(self) -> Params:
        """The training params."""
        return get_up_params(self)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real robot needs."""
        return get_up_controller(self)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return get_up_stage(self)


class OneRiser(OneRobot[GetUp]):
    """One fallen robot, which the space bar knocks over again."""

    registered_id = "GetUp-v0"
    task_class = GetUp
    resting_options = {"standing": True}  # noqa: RUF012
    metadata = metadata_for(GetUp.dt)
    ppo_params = staticmethod(Risers.ppo_params)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real robot needs."""
        return get_up_controller(self.task)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return get_up_stage(self.task)

    def own_summary(self) -> Lines:
        """The feet and the pace."""
        return describe_rising(self.task)

    def check_pose(self) -> PoseCheck:
        """Whether the robot stands."""
        return check_standing(self.task)

    def view(self) -> View:
        """The robot from its side."""
        return get_up_view(self.task)

    def check_view(self) -> View:
        """The robot in the pose that it is to get into."""
        texts = [f"{heading}: {text}" for heading, text in self.own_summary().items()]
        return room_for_captions(self.view()._replace(captions=captions(self.task, texts)))

    def steer(self, nudge: Array) -> None:
        """Knock the robot over for the space bar, whose nudge is all zeros."""
        if nudge.any():
            return
        task = self.task
        stance = task.stance
        task.engine.qvel[0, task.base.velocity][Z] += KNOCK_SPEED * stance.hip_height / stance.swing_time
        task.engine.qvel[0, task.base.spin][X] += KNOCK_SPIN / stance.swing_time
