"""The `ENV_KWARGS` of `Walk-v0`."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from ppo.robots.anatomy import WheelSettings
from ppo.robots.scenes.landscapes import BUILDERS
from ppo.robots.settings import NotNegative, Number, Positive
from ppo.robots.task import Settings

HIGHEST_FREQUENCY = 10
"""The most strides a second. Each then has only five steps."""
GuideRow = Annotated[list[Number], Field(min_length=7, max_length=7)]
"""A joint's `phases`, `shift`, `lift` and `bear` in a `Guide`, and its three of `stride`."""
MOST_SCAN_POINTS = 2000
ScanPoint = Annotated[list[Number], Field(min_length=2, max_length=2)]


def _as_grounds(given: object) -> object:
    """One name or a list as a list, with each kind of terrain in lower case."""
    names = [given] if isinstance(given, str | Path) else given
    if not isinstance(names, list | tuple):
        return given
    return [str(name).lower() if str(name).lower() in BUILDERS else str(name) for name in names]


class WalkSettings(WheelSettings, Settings):
    """The feet, the gait and the ground of a walker."""

    phases: dict[str, Annotated[NotNegative, Field(le=1)]] | None = None
    """Where in the stride each foot lifts: `{regular expression: number from 0 to 1}`."""
    height: Positive | None = None
    """How high the hips should be, in metres."""
    frequency: Annotated[Positive, Field(le=HIGHEST_FREQUENCY)] | None = None
    """Strides a second."""
    lift: Positive | None = None
    """How high a swinging foot should rise, in metres."""
    commands: Annotated[list[NotNegative], Field(min_length=3, max_length=3)] | None = None
    """The largest command forwards and sideways, in m/s, and to turn, in rad/s."""
    roughness: NotNegative = 0.0
    """From the lowest point of the ground to the highest, in metres."""
    terrain: Annotated[list[str], BeforeValidator(_as_grounds), Field(min_length=1)] = Field(default=["flat"])
    """Kinds of ground, or the path of an MJCF file."""
    step_height: Positive | None = None
    """The terrain's highest step, in metres."""
    all_terrain: bool | None = None
    """Whether the robot has the gait, motors and terms for terrain. A trained policy keeps its own on any ground."""
    scan_points: Annotated[list[ScanPoint], Field(min_length=1, max_length=MOST_SCAN_POINTS)] | None = None
    """Where the term `scan` measures the ground: metres ahead of the base, and to its left."""
    guide: Annotated[NotNegative, Field(le=2)] | dict[str, GuideRow] = 1.0
    """The factor on the plain stride that the actions are added to. With 0, the policy has to find one itself.

    A trained policy gives its own guide here, as a row for each joint.
    """
    smoothing: Annotated[NotNegative, Field(le=0.5)] = 0.03
    """The time constant of the filter that the targets go through, in seconds."""
    balance: Annotated[list[Number], Field(min_length=7, max_length=7)] | None = None
    """On two wheels, the numbers of a `Balance`. A trained policy gives its own here."""
    plumb: Annotated[NotNegative, Field(le=20)] | None = None
    """How far the guide moves the feet downhill as the base tilts. `Leaning` has its unit."""
    steering: Annotated[NotNegative, Field(le=10)] | None = None
    """The rad/s that are added to the command for each radian by which the robot has strayed from its heading."""
    command_smoothing: Annotated[NotNegative, Field(le=2)] | None = None
    """The time constant of the filter that the command goes through, in seconds."""

    @property
    def is_flat(self) -> bool:
        """Whether the ground is a plain floor."""
        return set(self.terrain) == {"flat"}

    @property
    def is_all_terrain(self) -> bool:
        """`all_terrain`, or else whether there is terrain. A policy that gives its guide without it is for floors."""
        if self.all_terrain is None:
            return not (self.is_flat or isinstance(self.guide, dict))
        return self.all_terrain
