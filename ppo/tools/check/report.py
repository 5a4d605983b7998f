"""The lines that `ppo check` prints: a heading on the left, and text beside it."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from ppo.config import Config
from ppo.spaces import Spaces, is_under, name_of
from ppo.tools.check.findings import Finding
from ppo.tools.check.survey import Survey

HEADING_WIDTH = 14
TEXT_WIDTH = 100


def say(heading: str, *paragraphs: str) -> None:
    """Print a heading, and beside it each paragraph, wrapped and starting on a line of its own."""
    lines = []
    for paragraph in paragraphs:
        lines += textwrap.wrap(paragraph, TEXT_WIDTH, break_on_hyphens=False, break_long_words=False)
    line_break = "\n" + " " * HEADING_WIDTH
    print(heading.ljust(HEADING_WIDTH) + line_break.join(lines), flush=True)


def say_spaces(spaces: Spaces) -> None:
    """Print the spaces, and how the networks read each part of the observation."""
    lines = [f"{spaces}, with masks" if spaces.has_masks else str(spaces)]
    # A leaf is one space within any Dicts and Tuples, and its columns are its place in the flat input.
    for keys, leaf, columns in spaces.observations.leaves:
        line = f"columns {columns.start} to {columns.stop - 1}: {name_of('observation', keys)}"
        if not isinstance(leaf, Box | MultiBinary):
            line += ", one-hot"
        if is_under(keys, spaces.critic_only):
            line += ", for the critic only"
        lines.append(line)
    for image in spaces.observations.images.values():
        height, width, channels = image.shape
        lines.append(f"image of {height} x {width} x {channels}: {name_of('observation', image.keys)}")
    say("Spaces", *lines)


def say_survey(seen: Survey) -> None:
    """Print what random play showed, under a heading for each side of the environment."""
    ranges = [f"{name} from {low:.4g} to {high:.4g}" for name, (low, high) in seen.ranges.items()]
    say("Observations", *ranges)
    say("Rewards", _rewards_text(seen))
    say("Episodes", _episodes_text(seen))
    info = [f"{name}: {_spread(values)}" for name, values in seen.info.items()]
    say("Info", *(info or ["no numbers"]))

    if seen.repeats:
        say("Seed", "repeats")
    elif seen.repeats_with_globals:
        say("Seed", "repeats only if the global generators are seeded too")
    else:
        say("Seed", "does not repeat")

    if seen.actions_matter is None:
        say("Actions", "cannot be judged, since no episode repeats")
    else:
        say("Actions", "have an effect" if seen.actions_matter else "have no effect")


def say_speed(config: Config, seconds_per_step: float) -> None:
    """Print how fast a run with these params collects steps, and how long all its collecting would take."""
    steps_per_second = 1 / seconds_per_step
    duration = timedelta(seconds=math.ceil(config.planned_steps * seconds_per_step))
    say(
        "Speed",
        f"{steps_per_second:,.0f} steps a second, with NUM_ENVS {config.num_envs} and NUM_WORKERS {config.num_workers}",
        f"collecting {config.planned_steps:,} steps will take about {duration}; the networks and updates add to that",
    )


def say_findings(findings: Sequence[Finding]) -> None:
    """Print the warnings and then the faults, each with its remedy."""
    for finding in sorted(findings, key=lambda finding: finding.is_fault):
        say("Fault" if finding.is_fault else "Warning", finding.what, finding.remedy)


def _rewards_text(seen: Survey) -> str:
    text = f"{_spread(seen.rewards)}, over {len(seen.rewards):,} random steps"
    if seen.episodes:
        mean_score = np.mean([episode.score for episode in seen.episodes])
        text += f"; an episode scores {mean_score:.4g} on average"
    return text


def _episodes_text(seen: Survey) -> str:
    limit = f"the time limit is {seen.time_limit:,} steps" if seen.time_limit else "there is no time limit"
    if not seen.lengths:
        return f"none ended; {limit}"
    endings = ", ".join(f"{count} {ending}" for ending, count in Counter(seen.endings).items())
    return f"{_spread(seen.lengths)} steps; {endings}; {limit}"


def _spread(values: Sequence[float]) -> str:
    """Some numbers in a few words: "always 3", or "1 to 5, mean 2.5"."""
    low = min(values)
    high = max(values)
    if low == high:
        return f"always {low:.4g}"
    return f"{low:.4g} to {high:.4g}, mean {np.mean(values):.4g}"
