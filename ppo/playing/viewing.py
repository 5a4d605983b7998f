"""The options of `ppo evaluate` and `Agent.test`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

USUAL_EPISODES = 5


@dataclass(frozen=True)
class Viewing:
    """Which episodes to play, and how to show them."""

    episodes: int | None = None
    """By default `USUAL_EPISODES`, rounded up to whole rounds where several are played at once."""
    seed: int = 0
    """Episode i, counted from 0, has the seed `seed + i`. So has a round of several that starts with it."""
    stochastic: bool = False
    """Draw each action from the policy, in place of taking the most likely one."""
    epsilon: float = 0.0
    """The chance of a random action at each step."""
    render: bool = True
    video: Path | None = None
    trace: Path | None = None
    """A CSV file for every step. A picture goes beside it."""
    on_picture: Callable[[bytes], None] | None = None
    """Shows the picture of a trace, which a task that cannot be rendered gets in place of a video."""
    on_video: Callable[[Path], None] | None = None
    """Shows a finished video. With it, no window opens."""

    def __str__(self) -> str:
        return f"{self.episodes} episodes from seed {self.seed}, stochastic {self.stochastic}, epsilon {self.epsilon:g}"
