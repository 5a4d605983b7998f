"""Run the checks in order, and give the verdict.

A plan is a run's params with every default filled in, and what is known of its task. Its `source` is the recipe for
making copies of the environment.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ppo.base import InputError, RunError
from ppo.base.processes import started
from ppo.config.given import Params
from ppo.envs import UncheckedError, apart, find_sharing, gymnasium_says, own_check
from ppo.run.planning import Plan, make_plan
from ppo.tools.check.findings import Finding, findings_of
from ppo.tools.check.picture import can_draw, save_picture
from ppo.tools.check.report import say, say_findings, say_spaces, say_speed, say_survey
from ppo.tools.check.speed import seconds_per_step
from ppo.tools.check.survey import survey

START_SECONDS = 10
"""The time that a check's process gets for starting, on top of WORKER_TIMEOUT."""

MAX_SILENT_SECONDS = 120
"""A check that gives no sign of life for this long has hung, however high WORKER_TIMEOUT is."""

Result = TypeVar("Result")


def check(params: Params, changes: Mapping[str, Any]) -> None:
    """Try the environment that the params name, and print a report. Raises `InputError` if training would be wrong."""
    plan = make_plan(params, changes=changes, is_thorough=True)
    say("Task", plan.config.env_id)
    try:
        findings = _run_checks(plan, params)
    except RunError as error:  # Here an environment that fails is the user's input, and not a run that broke.
        raise InputError(str(error).rstrip()) from None

    for note in plan.notes:
        say("Note", note)
    print()
    say_findings(findings)
    if any(finding.is_fault for finding in findings):
        raise InputError("training would be wrong. Mend the fault above, and check again.")
    if findings:
        warnings = "1 warning" if len(findings) == 1 else f"{len(findings)} warnings"
        print(f"Ready to train, with {warnings}.")
    else:
        print("Ready to train.")


def _run_checks(plan: Plan, params: Params) -> list[Finding]:
    """Run each check, print what it saw, and return all that is wrong. Raises `RunError` if the environment fails."""
    findings = _ask_the_environment(plan, params)
    say_spaces(plan.spaces)
    seen = _in_own_process(plan, survey, plan.spaces)
    say_survey(seen)
    findings += findings_of(plan, seen)
    findings += _check_copies(plan)
    findings += _ask_gymnasium(plan)
    if not any(finding.is_fault for finding in findings):
        say_speed(plan.config, seconds_per_step(plan))
    return findings


def _ask_the_environment(plan: Plan, params: Params) -> list[Finding]:
    """Print what the environment says of itself, and run its `ppo_check` hook. Returns that hook's findings."""
    said = _in_own_process(plan, own_check, can_draw()) if plan.has_check else {}
    for heading, text in plan.summary.items():
        say(heading, text)
    if "picture" in said:
        say("Picture", save_picture(said["picture"], params))
    return [Finding(*finding) for finding in said.get("findings", ())]


def _check_copies(plan: Plan) -> list[Finding]:
    """Print whether copies of the environment disturb each other. That is a fault unless each gets a process."""
    is_isolated = plan.config.isolate_envs
    if is_isolated is False:  # The user has turned ISOLATE_ENVS off, so planning skipped this test.
        try:
            sharing = find_sharing(plan.source, is_thorough=True)
        except UncheckedError as error:
            what = f"A copy failed when it was tried alone: {error.args[0]}."
            return [Finding(what, remedy="Mend that, and check again.", is_fault=True)]
    else:
        # How the copies disturb each other, or None if planning found no such thing or did not look.
        sharing = plan.sharing

    if sharing:
        say("Copies", f"disturb each other in one process: {sharing}")
        if not is_isolated:
            what = f"Copies disturb each other: {sharing}."
            return [Finding(what, remedy="Take ISOLATE_ENVS out, or set it to true.", is_fault=True)]
    elif not any("disturb each other" in note for note in plan.notes):  # Such a note says that planning could not tell.
        say("Copies", "have a process each" if is_isolated else "do not disturb each other")
    return []


def _ask_gymnasium(plan: Plan) -> list[Finding]:
    """What Gymnasium's own checker finds, as warnings. If the environment fails under it, that proves nothing.

    The complaints are None for an environment that does not have Gymnasium's API.
    """
    try:
        complaints = _in_own_process(plan, gymnasium_says)
    except RunError:
        return []
    remedy = "ppo copes with this, but other libraries may not."
    return [Finding(f"Gymnasium's checker: {complaint}", remedy) for complaint in complaints or ()]


def _in_own_process(plan: Plan, work: Callable[..., Result], *arguments: object) -> Result:
    """The result of `work(source, *arguments)` in a child process, so that a crash or a hang can be reported too."""
    timeout = None
    if plan.config.worker_timeout:
        timeout = min(plan.config.worker_timeout + START_SECONDS, MAX_SILENT_SECONDS)
    with started(apart(work, plan.source, *arguments)) as child:
        return child.answer(timeout)
