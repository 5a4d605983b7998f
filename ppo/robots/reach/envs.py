"""The two environments of `Reach-v0`: one arm for `gymnasium.make`, and a batch for `gymnasium.make_vec`.

The `ppo_*` members are hooks that ppo looks for on an environment. `docs/environments.md` describes them.
"""

from ppo.base import Array
from ppo.robots.reach.controller import reach_controller, reach_stage
from ppo.robots.reach.description import check_holding, describe_hand
from ppo.robots.reach.recipe import reach_params
from ppo.robots.reach.task import Reach
from ppo.robots.reach.view import hand_view, reach_view
from ppo.robots.scenes.view import View
from ppo.robots.task.description import Lines, PoseCheck
from ppo.robots.task.recipe import Params
from ppo.robots.task.single import OneRobot, metadata_for

PRESSES_IN_A_REACH = 20
"""The presses of a key that move the target by the arm's whole reach."""


class Arms(Reach):
    """The batch that trains, with all that this task tells the trainer."""

    def recipe(self) -> Params:
        """The training params."""
        return reach_params(self)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real arm needs."""
        return reach_controller(self)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return reach_stage(self)


class OneArm(OneRobot[Reach]):
    """One arm, whose target the keys can move."""

    registered_id = "Reach-v0"
    task_class = Reach
    metadata = metadata_for(Reach.dt)
    ppo_params = staticmethod(Arms.ppo_params)

    def ppo_controller(self) -> dict[str, object]:
        """What a controller on the real arm needs."""
        return reach_controller(self.task)

    def ppo_stage(self) -> dict[str, object]:
        """The world in which the controller is rehearsed."""
        return reach_stage(self.task)

    def own_summary(self) -> Lines:
        """The hand and its reach."""
        return describe_hand(self.task)

    def check_pose(self) -> PoseCheck:
        """Whether the arm holds its pose."""
        return check_holding(self.task)

    def view(self) -> View:
        """The whole arm, with its target."""
        return reach_view(self.task)

    def check_view(self) -> View:
        """The arm in its pose, with its hand marked."""
        return hand_view(self.task)

    def steer(self, nudge: Array) -> None:
        """Move the target along the world's axes."""
        # The task is a batch of one. Each of the nudge's three parts is -1, 0 or 1.
        self.task.target[0] += nudge * self.task.reach / PRESSES_IN_A_REACH
