"""Run the checks, and print what they found."""

import math
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
from gymnasium import spaces

from ppo.acting.collectors import start_collector
from ppo.acting.episodes import EpisodeTracker
from ppo.base import InputError, RunError
from ppo.base.processes import started
from ppo.config.given import Params
from ppo.envs import UncheckedError, apart, find_sharing, gymnasium_says, own_check
from ppo.policy import Policy, StateLayout
from ppo.reporting.console import Console
from ppo.run.plan import Plan
from ppo.run.planning import make_plan
from ppo.spaces import is_under, name_of
from ppo.tools.check.findings import Finding, findings_of
from ppo.tools.check.own_check import can_draw, save_picture
from ppo.tools.check.survey import Survey, survey

TIMING_SECONDS = 1.5


def check(params: Params, changes: Mapping[str, Any]) -> None:
    """Raises `InputError` if training would be wrong."""
    plan = make_plan(params, changes=changes, is_thorough=True)
    _say("Task", plan.config.env_id)
    own_findings = _own(plan, params)
    _say("Spaces", str(plan.spaces) + ", with masks" * plan.spaces.has_masks, *_layout(plan))
    try:
        seen = _apart(plan, survey, plan.spaces)
    except RunError as error:
        raise InputError(str(error).rstrip()) from None
    _describe(seen)
    findings = [*own_findings, *findings_of(plan, seen), *_copies(plan)]
    with suppress(RunError):
        findings += [
            Finding(f"Gymnasium's checker: {text}", "ppo copes with this, but other libraries may not.")
            for text in _apart(plan, gymnasium_says) or ()
        ]
    faults = sum(finding.is_fault for finding in findings)
    if not faults:
        _say("Speed", *_speed(plan))
    for note in (*plan.remarks, *plan.notes):
        _say("Note", note)
    print()
    for finding in sorted(findings, key=lambda finding: finding.is_fault):
        _say("Fault" if finding.is_fault else "Warning", finding.what, finding.remedy)
    if faults:
        raise InputError("training would be wrong. Mend the fault above, and check again.")
    print(
        f"Ready to train, with {len(findings)} warning{'s' * (len(findings) > 1)}." if findings else "Ready to train."
    )


def _own(plan: Plan, params: Params) -> list[Finding]:
    """Print what the environment says of itself."""
    try:
        said = _apart(plan, own_check, can_draw()) if plan.has_check else {}
    except RunError as error:
        raise InputError(str(error).rstrip()) from None
    for heading, text in plan.summary.items():
        _say(heading, text)
    if "picture" in said:
        _say("Picture", save_picture(said["picture"], params))
    return [Finding(*finding) for finding in said.get("findings", ())]


def _apart(plan: Plan, work: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, so that a crash or a hang can be reported too."""
    with started(apart(work, plan.source, *arguments)) as child:
        return child.answer(plan.config.worker_timeout and min(plan.config.worker_timeout + 10, 120))


def _say(heading: str, *lines: str) -> None:
    wrapped = [
        part for line in lines for part in textwrap.wrap(line, 100, break_on_hyphens=False, break_long_words=False)
    ]
    print(f"{heading:<14}" + f"\n{'':14}".join(wrapped), flush=True)


def _layout(plan: Plan) -> Iterator[str]:
    layout = plan.spaces.observations
    for keys, leaf, columns in layout.leaves:
        how = "" if isinstance(leaf, spaces.Box | spaces.MultiBinary) else ", one-hot"
        how += ", for the critic only" * is_under(keys, plan.spaces.critic_only)
        yield f"columns {columns.start} to {columns.stop - 1}: {name_of('observation', keys)}{how}"
    for image in layout.images.values():
        yield "image of {} x {} x {}: ".format(*image.shape) + name_of("observation", image.keys)


def _describe(seen: Survey) -> None:
    _say("Observations", *(f"{name} from {low:.4g} to {high:.4g}" for name, (low, high) in seen.ranges.items()))
    scores = [episode.score for episode in seen.episodes]
    in_all = f"; an episode scores {np.mean(scores):.4g} on average" if scores else ""
    _say("Rewards", f"{_spread(seen.rewards)}, over {len(seen.rewards):,} random steps{in_all}")
    endings = ", ".join(f"{count} {ending}" for ending, count in Counter(seen.endings).items())
    limit = f"the time limit is {seen.time_limit:,} steps" if seen.time_limit else "there is no time limit"
    _say("Episodes", f"{_spread(seen.lengths)} steps; {endings}; {limit}" if seen.lengths else f"none ended; {limit}")
    _say("Info", *([f"{name}: {_spread(values)}" for name, values in seen.info.items()] or ["no numbers"]))
    partly = "repeats only if the global generators are seeded too" if seen.repeats_with_globals else "does not repeat"
    _say("Seed", "repeats" if seen.repeats else partly)
    effects = {True: "have an effect", False: "have no effect", None: "cannot be judged, since no episode repeats"}
    _say("Actions", effects[seen.actions_matter])


def _spread(values: list[Any]) -> str:
    low, high = min(values), max(values)
    return f"always {low:.4g}" if low == high else f"{low:.4g} to {high:.4g}, mean {np.mean(values):.4g}"


def _copies(plan: Plan) -> Iterator[Finding]:
    """The plan has looked already, unless ISOLATE_ENVS told it not to."""
    try:
        sharing = find_sharing(plan.source, is_thorough=True) if plan.config.isolate_envs is False else plan.sharing
    except UncheckedError as error:
        yield Finding(f"A copy failed when it was tried alone: {error.args[0]}.", "Mend that, and check again.", True)
        return
    if sharing:
        _say("Copies", f"disturb each other in one process: {sharing}")
        if not plan.config.isolate_envs:
            yield Finding(f"Copies disturb each other: {sharing}.", "Take ISOLATE_ENVS out, or set it to true.", True)
    elif not any("disturb each other" in note for note in plan.notes):
        _say("Copies", "have a process each" if plan.config.isolate_envs else "do not disturb each other")


def _speed(plan: Plan) -> list[str]:
    """Of real collecting, with the run's own copies and workers, and a policy that is all noise."""
    config, task, outputs = plan.config, plan.task, plan.spaces.actions.outputs
    layer = {
        "kind": "dense",
        "kernel": np.zeros((task.states.for_actor.size, outputs), "f"),
        "bias": np.zeros(outputs, "f"),
    }
    policy = Policy(plan.spaces, [layer], np.full(outputs, -0.7, "f"), config.frame_stack)
    task, episodes = replace(task, states=StateLayout(plan.spaces, config.frame_stack)), EpisodeTracker(config.num_envs)
    try:
        with closing(
            start_collector(task, config.changed({"ray_address": None, "queue_size": None}), episodes, Console().warn)
        ) as collector:
            collector.collect(policy, 1, 0)
            began, steps, length = time.perf_counter(), 0, 1
            while (seconds := time.perf_counter() - began) < TIMING_SECONDS:
                steps += len(collector.collect(policy, length := min(2 * length, config.rollout_length), steps))
    except RunError as error:
        raise InputError(str(error).rstrip()) from None
    duration = timedelta(seconds=math.ceil(config.planned_steps * seconds / steps))
    return [
        f"{steps / seconds:,.0f} steps a second, with NUM_ENVS {config.num_envs} and NUM_WORKERS {config.num_workers}",
        f"collecting {config.planned_steps:,} steps will take about {duration}; the networks and updates add to that",
    ]
