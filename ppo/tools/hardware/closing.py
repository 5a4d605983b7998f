"""The lines that close a robot's training: what a brief rehearsal shows, and whether the robot learned at all.

A rehearsal tries a robot's controller in a simulation. By now the run is saved, and nothing here may fail it.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ppo.base import InputError, Interrupts, command

if TYPE_CHECKING:
    from ppo.agent import Agent

SHORT_RUN = 100_000
"""A run of fewer steps takes only seconds itself, and gets no more than a glance."""
LEAST_SUCCESS = 0.5
"""By its own task's measure, a robot has learned if this share of its episodes succeed."""


class Outcome(NamedTuple):
    """What training says of a robot's finished run."""

    folder: Path
    steps: int
    success_rate: float | None
    """That of the last evaluation, or else of the last training episodes. None if no episode has ended."""


class Closing(NamedTuple):
    """The lines that end a run."""

    figures: list[str]
    failure: str | None
    """The line that says that the robot did not learn, if it did not."""
    last: list[str]


def say_how_a_robot_did(agent: "Agent", quiet: bool) -> None:
    """Print the closing lines of an agent that has trained a robot, and nothing for any other.

    If `quiet`, all that is printed is a warning for a robot that did not learn.
    """
    if agent.run_dir is None or not agent.contract.is_of_a_robot:
        return
    statistics = agent.statistics
    success_rate = statistics.get("eval_success_rate", statistics.get("success_rate"))
    outcome = Outcome(folder=agent.run_dir, steps=statistics["steps"], success_rate=success_rate)
    try:
        with Interrupts():
            closing = closing_of(outcome)
    except KeyboardInterrupt:
        _warn(f"The brief rehearsal was interrupted. The run is saved. {_how_to_rehearse(outcome)}")
        return
    except Exception as error:  # Whatever it is, training has succeeded.
        _warn(f"Warning: the brief rehearsal failed ({error!r}). The run is saved. {_how_to_rehearse(outcome)}")
        return

    failures = [closing.failure] if closing.failure else []
    if quiet:
        for line in failures:
            _warn(line)
    else:
        print("\n".join([*closing.figures, *failures, *closing.last]), flush=True)


def closing_of(outcome: Outcome) -> Closing:
    """The lines for a robot's run. One that has no whole controller is judged by its success in training."""
    # Imported late, because they load MuJoCo.
    from ppo.tools.hardware.brief import rehearse_briefly
    from ppo.tools.hardware.command import set_up

    try:
        stage, design, network = set_up(outcome.folder, checkpoint=None)
    except InputError as error:
        return Closing(figures=[f"No rehearsal: {error}"], failure=_failure_in_training(outcome), last=[])

    brief = rehearse_briefly(stage, design, network, is_glance=outcome.steps < SHORT_RUN)
    figures = ["A brief rehearsal, too short to say that it is fit for hardware:"]
    figures += [f"  {line}" for line in brief.figures]
    if brief.failure:
        return Closing(figures, failure=_did_not_learn(brief.failure, outcome), last=[_how_to_rehearse(outcome)])
    figures += [f"  Fault ({fault.check}): {fault.what}" for fault in brief.faults]
    return Closing(figures, failure=None, last=[_how_to_rehearse(outcome)])


def _failure_in_training(outcome: Outcome) -> str | None:
    """The line for a robot that did not learn, if most of its last episodes failed."""
    if outcome.success_rate is None or not outcome.success_rate < LEAST_SUCCESS:
        return None
    return _did_not_learn(f"only {outcome.success_rate:.0%} of its last episodes succeeded", outcome)


def _did_not_learn(evidence: str, outcome: Outcome) -> str:
    """The line for a robot that did not learn, with the likeliest remedy."""
    if outcome.success_rate is not None and outcome.success_rate >= LEAST_SUCCESS:
        remedy = (
            f"In training's simpler world {outcome.success_rate:.0%} of its episodes succeeded. "
            "Train with the usual ENV_KWARGS.randomise, collisions and engine."
        )
    elif outcome.steps < SHORT_RUN:
        remedy = f"It has had only {outcome.steps:,} steps, and a robot needs millions. Raise TOTAL_STEPS."
    else:
        remedy = (
            "Correct in ENV_KWARGS what the run's summary marks as guessed, first the motors. Then raise TOTAL_STEPS, "
            "or ask for less, such as a walker's commands lower, or an arm's tolerance wider."
        )
    return f"The robot did not learn: {evidence}. {remedy}"


def _how_to_rehearse(outcome: Outcome) -> str:
    return f"Rehearse it in full with: {command('rehearse', outcome.folder)}"


def _warn(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
