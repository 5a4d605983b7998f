"""The two environments of `Lift-v0`: one arm for `gymnasium.make`, and a batch for `gymnasium.make_vec`.

The `ppo_*` members are hooks that ppo looks for on an environment. `docs/environments.md` describes them.
"""

from ppo.base import Array
from ppo.robots.lift.controller import lift_controller, lift_stage
from ppo.robots.lift.description import check_lifting, describe_grasp
from ppo.robots.lift.recipe import lift_params
from ppo.robots.lift.task import Lift
from ppo.robots.lift.view import grasp_view, lift_view
from ppo.robots.scenes.view import View
from ppo.robots.task.description import Lines, PoseCheck
from ppo.robots.task.recipe import Params
from ppo.robots.task.single import OneRobot, metadata_for

PRESSES_IN_A_REACH = 20
"""The presses of a key that move the target by the arm's whole reach."""


class Lifters(Lift):
    """The batch that trains, with all that this task tells the trainer."""

    def recipe(self) -> Params:
        """The training params."""
        return lift_params(self)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real arm needs."""
        return lift_controller(self)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return lift_stage(self)


class OneLifter(OneRobot[Lift]):
    """One arm, whose target the keys can move."""

    registered_id = "Lift-v0"
    task_class = Lift
    metadata = metadata_for(Lift.dt)
    ppo_params = staticmethod(Lifters.ppo_params)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real arm needs."""
        return lift_controller(self.task)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return lift_stage(self.task)

    def own_summary(self) -> Lines:
        """The gripper, the object and the table."""
        return describe_grasp(self.task)

    def check_pose(self) -> PoseCheck:
        """Whether the guide alone can lift the object."""
        return check_lifting(self.task)

    def view(self) -> View:
        """The arm, with its object and its target."""
        return lift_view(self.task)

    def check_view(self) -> View:
        """The arm in its pose, with its hand marked."""
        return grasp_view(self.task)

    def steer(self, nudge: Array) -> None:
        """Move the target along the world's axes."""
        self.task.target[0] += nudge * self.task.reach / PRESSES_IN_A_REACH
