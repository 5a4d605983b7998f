"""The steps of an export: work out what the model must do, write it, try it, and put it in place.

A contract is what a policy recorded of its task in training, such as what its wrappers do. A source is the recipe for
that task's environment, and is None if it cannot be made here. `hold` is the number of steps for which the wrappers
held each action. A controller is the program around the network on a real robot.
"""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from ppo.base import InputError
from ppo.policy.contract import Rescaling
from ppo.storage import PARTIAL
from ppo.tools.evaluate import Subject
from ppo.tools.export.c_running import run_compiled
from ppo.tools.export.c_source import c_files
from ppo.tools.export.comparing import check_actions, expected_actions
from ppo.tools.export.controller import check_inputs_are_described, controller_of
from ppo.tools.export.episodes import random_episodes, real_episodes
from ppo.tools.export.formats import FORMATS, check_can_write
from ppo.tools.export.keras_files import write_and_run
from ppo.tools.export.task import find_contract, task_as_trained
from ppo.tools.export.whole_controller import whole_controller
from ppo.tools.export.wrapping import hold_of, with_rescaling


class Exported(NamedTuple):
    """What an export wrote, and how it compared with the policy."""

    difference: float | None
    """The largest difference between the model's actions and the policy's. None if there was no way to run it."""
    observations: str
    """Whether they were compared on "real" or on "random" observations."""
    files: list[Path]
    """The model, and then what was written beside it."""
    notes: list[str]
    """What whoever runs the model must know."""


def export(run: Path, kind: str, out: Path, checkpoint: str | None = None, without_wrappers: bool = False) -> Exported:
    """Write the policy of a run, or of a policy's file, to `out`, in the format named `kind`.

    The model gives the actions that the environment itself got or, `without_wrappers`, those that went into its
    wrappers. If it does not act as the policy does, nothing is written.
    """
    kind = kind.lower()
    check_can_write(kind, out)
    subject = Subject.find(run, checkpoint)
    source = task_as_trained(subject)
    contract = find_contract(subject, source, without_wrappers)

    if without_wrappers:
        hold = 1
        rescaling = None
    else:
        check_inputs_are_described(subject.policy, contract)
        hold = hold_of(subject.policy, contract.wrapping, source)
        rescaling = contract.wrapping.rescaling
    exported_policy = with_rescaling(subject.policy, rescaling)

    # The text files, by name: those of a model in C, and the controller's.
    texts = {}
    notes = _notes(rescaling, hold)
    if kind == "c":
        whole = whole_controller(exported_policy, contract, source, out, hold=hold, without_wrappers=without_wrappers)
        texts = c_files(exported_policy, out) | whole.texts
        notes += whole.notes
    controller = controller_of(contract, hold)
    if controller:
        texts[f"{out.stem}.controller.json"] = json.dumps(controller, indent=2) + "\n"
    for name in texts:
        if (out.parent / name).is_dir():
            raise InputError(f"--out {out}: {name} goes beside it, and is a folder. Choose another name.")

    episodes = real_episodes(subject.policy, source) if source else random_episodes(subject.policy)
    expected = expected_actions(subject.policy, episodes, rescaling)
    # All is written and tried in a folder beside `out`, and moved into place only if it passes.
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out.parent.resolve()) as scratch_name:
        scratch = Path(scratch_name)
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        if kind == "c":
            model_path = scratch / out.name
            actions = run_compiled(exported_policy, model_path, episodes)
        else:
            model_path = scratch / f"model{FORMATS[kind].suffix}"
            actions = write_and_run(exported_policy, kind, model_path, episodes)
        # There are no actions if the model cannot be run here, as C cannot without a compiler.
        difference = None if actions is None else check_actions(exported_policy, expected, actions)

        side_files = [out.parent / name for name in texts if name != out.name]
        for side_file in side_files:
            (scratch / side_file.name).replace(side_file)
        model_path.replace(out)

    return Exported(
        difference=difference,
        observations="real" if source else "random",
        files=[out, *side_files],
        notes=notes,
    )


def _notes(rescaling: Rescaling | None, hold: int) -> list[str]:
    """What to tell the user of wrappers that rescaled each action, or held it for `hold` steps."""
    notes = []
    if rescaling:
        notes.append("Its actions are rescaled and clipped as the run's wrappers did it.")
    if hold > 1:
        notes.append(f"Hold each action for {hold} of the environment's steps, as the run's wrappers did.")
    return notes
