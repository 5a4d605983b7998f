"""From what a survey saw to what is wrong, each with its remedy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from ppo.run.plan import Plan
from ppo.spaces import name_of
from ppo.tools.check.survey import Survey


class Finding(NamedTuple):
    what: str
    remedy: str
    is_fault: bool = False
    """Training would be wrong. Otherwise it is a warning: training would work, but worse than it could."""


def findings_of(plan: Plan, survey: Survey) -> list[Finding]:
    return [one for judge in (_observations, _rewards, _episodes, _repeating) for one in judge(plan, survey)]


def _observations(plan: Plan, survey: Survey) -> Iterator[Finding]:
    layout = plan.spaces.observations
    for text in survey.outside.values():
        yield Finding(
            f"{text}, the bounds of its space.", "Mend the value, or widen observation_space. ppo does not clip it."
        )
    if not survey.has_changed and max(survey.lengths, default=2) > 1:
        yield Finding("The observation never changes, so the policy is blind.", "Return the new state from step().")
    for image in layout.images.values():
        name = name_of("observation", image.keys)
        if 0 < (largest := survey.ranges[name][1]) * image.gain < 32:
            what = f"The image {name} goes up to {largest:g} only, so the networks see it as nearly black."
            yield Finding(what, "Make its Box's upper bound the largest value that it can hold.")
    for keys, leaf, _ in layout.leaves:
        name = name_of("observation", keys)
        if isinstance(leaf, spaces.Box) and len(leaf.shape) > 1 and sorted(leaf.shape)[-2] >= 32:
            yield Finding(
                f"{name} looks like a picture, but is read as flat numbers.", "Make it uint8, to get convolutions."
            )
        if not plan.config.normalize_observations and (largest := max(map(abs, survey.ranges[name]))) > 1000:
            yield Finding(f"{name} reaches {largest:.3g} and is not normalised.", "Turn NORMALIZE_OBSERVATIONS on.")


def _rewards(plan: Plan, survey: Survey) -> Iterator[Finding]:
    largest = float(np.abs(survey.rewards).max())
    if largest == 0:
        what = f"All {len(survey.rewards):,} rewards of random play were 0, so there may be nothing to learn from."
        yield Finding(what, "If the goal is hard to reach by chance, add a reward for getting nearer to it.")
    elif len(set(survey.rewards)) == 1 and len(set(survey.lengths)) == 1 and "truncated" not in survey.endings:
        yield Finding("Every episode has the same rewards and length.", "Make the reward depend on how well it goes.")
    if largest > 1000 and not plan.config.scale_rewards:
        yield Finding(f"Rewards reach {largest:.3g} and are not scaled.", "Turn SCALE_REWARDS on.")


def _episodes(plan: Plan, survey: Survey) -> Iterator[Finding]:
    lengths = survey.lengths
    if not lengths and not survey.time_limit:
        what = f"No episode ended in {len(survey.rewards):,} steps, so there may never be a score."
        yield Finding(what, "Set MAX_EPISODE_STEPS.")
    elif len(lengths) > 3 and lengths[0] > 3 and set(lengths[1:]) == {1}:
        what = f"The first episode took {lengths[0]} steps, and every later one ended at once."
        yield Finding(what, "Make reset() put back everything that step() changes, such as a step counter.", True)
    elif len(lengths) > 2 and len(set(lengths)) == 1 and lengths[0] > 1 and set(survey.endings) == {"terminated"}:
        what = f"Every episode is terminated at step {lengths[0]}. If that is a time limit, it misleads the critic."
        yield Finding(what, "For a time limit return truncated, not terminated, or show the time in the observation.")


def _repeating(plan: Plan, survey: Survey) -> Iterator[Finding]:
    if not survey.repeats_with_globals:
        what = "The same seed and actions give another episode. Runs will not repeat, nor resume exactly."
        yield Finding(
            what, "In reset(), call super().reset(seed=seed) and restore all state. Draw from self.np_random."
        )
    elif not survey.repeats and not plan.config.isolate_envs:
        what = "It draws from the global random generators. Runs will depend on NUM_WORKERS, and not resume exactly."
        yield Finding(what, "Call super().reset(seed=seed), and draw from self.np_random.")
    if survey.actions_matter is False:
        what = "Actions have no effect: other actions gave the same observations, rewards and endings."
        yield Finding(what, "Make step() apply its action.", is_fault=True)
