"""Find what a run's policy is to be compared with, and refuse now what would fail at the first evaluation."""

import inspect
from pathlib import Path
from typing import Any

from ppo.base import InputError, RunError
from ppo.base.global_generators import CallersGenerators
from ppo.config import FROM_PYTHON
from ppo.envs import open_batch, probe
from ppo.playing import Entrant, play
from ppo.policy import Policy
from ppo.run.planning.plan import Plan


def baseline_of(plan: Plan, from_python: Any, beside: Path | None) -> Entrant | None:
    """The plan's baseline, or None if it has none. `from_python` is a rule or a policy that was passed to `Agent`."""
    name = plan.config.baseline
    if not name or not plan.config.eval_every:
        return None
    if from_python is not None:
        baseline = _of_object(from_python)
    elif name == FROM_PYTHON:
        raise InputError("this run's baseline was passed in Python. Pass it again, or set BASELINE to a name or null.")
    else:
        baseline = Entrant.find(name, "BASELINE", beside=beside)
    try:
        _try_out(baseline, plan)
    except (InputError, RunError) as error:
        raise InputError(f"BASELINE: {error}") from None
    return baseline


def _of_object(baseline: Any) -> Entrant:
    if isinstance(baseline, Policy):
        return Entrant("policy", policy=baseline)
    if not (callable(baseline) or hasattr(baseline, "act")):
        raise InputError(
            f"baseline must be a function, a class or a policy, not {baseline!r}. A name goes in BASELINE."
        )
    named = baseline if inspect.isclass(baseline) or inspect.isroutine(baseline) else type(baseline)
    return Entrant(named.__name__, rule=baseline)


def _try_out(baseline: Entrant, plan: Plan) -> None:
    """Have a rule take one step. The caller's own object may be hardware, so that is not stepped."""
    source = plan.evaluation_source
    if baseline.policy:
        baseline.check_fit(probe(source), source.name)
        baseline.check_same_task(plan.task_contract, plan.config.wrappers, source.name)
    with CallersGenerators():
        player = baseline.player(plan.spaces)
        if baseline.rule is not None and not source.is_lent:
            with open_batch(source, player.spaces) as batch:
                play(batch, player, seed=0, max_steps=1)
