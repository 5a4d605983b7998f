"""`ppo evaluate`: choose between watching one subject, sweeping over its task, and ranking several."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ppo.base import InputError
from ppo.playing import Results, Viewing, watch
from ppo.playing.entrants import is_stored
from ppo.reporting.console import Lines
from ppo.tools.evaluate import evaluate_run
from ppo.tools.lineup import line_up
from ppo.tools.ranking import rank


def evaluate_subjects(
    names: Sequence[str], viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any], swept: str | None = None
) -> Results | Sequence[Results]:
    """Play the subjects with these names. `swept` is the assignment of `--sweep`, if there is one."""
    is_one_policy = len(names) == 1 and is_stored(names[0])
    if swept is not None:
        if not is_one_policy or viewing.trace:
            raise InputError("--sweep takes one run or policy, and no --trace. Try each value with --set.")
        from ppo.tools.sweep import sweep  # Only this needs Matplotlib.

        return sweep(Path(names[0]), swept, viewing, checkpoint, changes)
    if is_one_policy:
        return evaluate_run(Path(names[0]), viewing, checkpoint, changes)

    lineup = line_up(names, checkpoint, changes)
    if len(names) == 1:
        return watch(lineup.entrants[0], lineup.source, viewing, run=None, say=Lines().say)
    return rank(lineup, viewing, Lines().say)
