"""From what a survey saw to what is wrong, each with its remedy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from ppo.run.planning import Plan
from ppo.spaces import name_of
from ppo.tools.check.survey import Survey

DARK_PIXEL = 32
"""An image looks nearly black to the networks if its brightest pixel is below this, out of 255."""

PICTURE_SIDE = 32
"""A Box with two axes this long is probably a picture."""

LARGE_VALUE = 1000
"""Observations and rewards beyond this are too large to learn from unless they are scaled."""

FEW = 3
"""This many episodes, or steps, can show a pattern by chance."""


class Finding(NamedTuple):
    """One thing that is wrong with an environment."""

    what: str
    remedy: str
    is_fault: bool = False
    """Whether training would be wrong. Otherwise it is a warning: training would work, but worse than it could."""


def findings_of(plan: Plan, survey: Survey) -> list[Finding]:
    """All that random play has shown to be wrong, for a run with this plan."""
    return [
        *_about_observations(survey),
        *_about_images(plan, survey),
        *_about_numbers(plan, survey),
        *_about_rewards(plan, survey),
        *_about_episodes(survey),
        *_about_replays(plan, survey),
    ]


def _about_observations(survey: Survey) -> Iterator[Finding]:
    """Findings on observations that leave their space, or never change."""
    for text in survey.outside.values():
        yield Finding(
            what=f"{text}, the bounds of its space.",
            remedy="Mend the value, or widen observation_space. ppo does not clip it.",
        )
    is_one_step_task = set(survey.lengths) == {1}  # A bandit needs to see nothing.
    if not survey.has_changed and not is_one_step_task:
        yield Finding(
            what="The observation never changes, so the policy is blind.",
            remedy="Return the new state from step().",
        )


def _about_images(plan: Plan, survey: Survey) -> Iterator[Finding]:
    """Findings on images that use little of their range."""
    for image in plan.spaces.observations.images.values():
        name = name_of("observation", image.keys)
        brightest = survey.ranges[name].high
        # The networks see each pixel times `gain`, which stretches the upper bound of its Box towards 255.
        if 0 < brightest * image.gain < DARK_PIXEL:
            yield Finding(
                what=f"The image {name} goes up to {brightest:g} only, so the networks see it as nearly black.",
                remedy="Make its Box's upper bound the largest value that it can hold.",
            )


def _about_numbers(plan: Plan, survey: Survey) -> Iterator[Finding]:
    """Findings on the parts of the observation that are read as flat numbers."""
    for keys, leaf, _ in plan.spaces.observations.leaves:
        name = name_of("observation", keys)
        long_axes = sum(side >= PICTURE_SIDE for side in leaf.shape)
        if isinstance(leaf, spaces.Box) and long_axes >= 2:
            yield Finding(
                what=f"{name} looks like a picture, but is read as flat numbers.",
                remedy="Make it uint8, to get convolutions.",
            )
        largest = max(abs(survey.ranges[name].low), abs(survey.ranges[name].high))
        if largest > LARGE_VALUE and not plan.config.normalize_observations:
            yield Finding(
                what=f"{name} reaches {largest:.3g} and is not normalised.",
                remedy="Turn NORMALIZE_OBSERVATIONS on.",
            )


def _about_rewards(plan: Plan, survey: Survey) -> Iterator[Finding]:
    """Findings on rewards that tell nothing, or are very large.

    Equal episodes pass if they were truncated, since random play may just never reach the goal, as in MountainCar.
    """
    largest = float(np.abs(survey.rewards).max())
    if largest == 0:
        yield Finding(
            what=f"All {len(survey.rewards):,} rewards of random play were 0, so there may be nothing to learn from.",
            remedy="If the goal is hard to reach by chance, add a reward for getting nearer to it.",
        )
    elif _all_equal(survey.rewards) and _all_equal(survey.lengths) and "truncated" not in survey.endings:
        yield Finding(
            what="Every episode has the same rewards and length.",
            remedy="Make the reward depend on how well it goes.",
        )
    if largest > LARGE_VALUE and not plan.config.scale_rewards:
        yield Finding(what=f"Rewards reach {largest:.3g} and are not scaled.", remedy="Turn SCALE_REWARDS on.")


def _about_episodes(survey: Survey) -> Iterator[Finding]:
    """Findings on how episodes end."""
    if not survey.lengths:
        if not survey.time_limit:
            yield Finding(
                what=f"No episode ended in {len(survey.rewards):,} steps, so there may never be a score.",
                remedy="Set MAX_EPISODE_STEPS.",
            )
        return

    first, *later = survey.lengths
    is_always_terminated = set(survey.endings) == {"terminated"}
    if first > FEW and len(later) >= FEW and set(later) == {1}:
        yield Finding(
            what=f"The first episode took {first} steps, and every later one ended at once.",
            remedy="Make reset() put back everything that step() changes, such as a step counter.",
            is_fault=True,
        )
    elif first > 1 and len(survey.lengths) >= FEW and _all_equal(survey.lengths) and is_always_terminated:
        yield Finding(
            what=f"Every episode is terminated at step {first}. If that is a time limit, it misleads the critic.",
            remedy="For a time limit return truncated, not terminated, or show the time in the observation.",
        )


def _about_replays(plan: Plan, survey: Survey) -> Iterator[Finding]:
    """Findings from playing a seed again, with the same actions and with other ones.

    `repeats_with_globals` says whether the episode repeats once the global random generators are seeded too. That is
    enough under `ISOLATE_ENVS`, where each copy has a process, and so those generators, to itself.
    """
    if not survey.repeats_with_globals:
        yield Finding(
            what="The same seed and actions give another episode. Runs will not repeat, nor resume exactly.",
            remedy="In reset(), call super().reset(seed=seed) and restore all state. Draw from self.np_random.",
        )
    elif not survey.repeats and not plan.config.isolate_envs:
        yield Finding(
            what="It draws from the global random generators. Runs will depend on NUM_WORKERS, and not resume exactly.",
            remedy="Call super().reset(seed=seed), and draw from self.np_random.",
        )
    if survey.actions_matter is False:
        yield Finding(
            what="Actions have no effect: other actions gave the same observations, rewards and endings.",
            remedy="Make step() apply its action.",
            is_fault=True,
        )


def _all_equal(values: list[int] | list[float]) -> bool:
    """Whether there are values, and all are the same."""
    return len(set(values)) == 1
