"""Play a copy of an environment with fixed seeds and actions, alone or beside a second, and note what it does.

A source is the recipe for a task's environments, and a copy is one made from it. PyBullet's default client is the
simulation that gets every call which names none, so copies that rely on it share one world.
"""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from ppo.base import RunError
from ppo.base.global_generators import CallersGenerators
from ppo.base.processes import started
from ppo.envs.blaming import RaisedError
from ppo.envs.bullet.connecting import Windows
from ppo.envs.checking.fingerprint import Fingerprint, fingerprint
from ppo.envs.checking.tracing import Script, Trace, trace, trial_batch
from ppo.envs.making.apart import apart, seed_globals, shows_window
from ppo.envs.source import EnvSource

PATIENCE_SECONDS = 120.0
"""How long a trial's process may stay silent before it counts as hung."""
_SETTLED_STEP = 1
"""The step by which whatever an environment loads once, and then keeps, has been loaded."""
_NEIGHBOURS_RESET_EVERY = 13
"""The second copy is reset this often, in steps, so that its resets fall within the first copy's episodes."""


class Setup(NamedTuple):
    """How one trial is run."""

    steps: int
    seconds: float
    """The trial ends after its steps or its seconds, whichever come first."""
    is_paired: bool = False
    """Whether a second copy is made, reset and stepped between the first one's steps."""


class Trial(NamedTuple):
    """What came of one trial."""

    seen: Trace
    """All that the first copy returned."""
    episodes: int = 0
    """How many of its episodes ended."""
    changed: str | None = None
    """The name of a value in the user's modules or classes that stepping changed. Only a lone copy is watched so."""
    has_window: bool = False
    """Whether it opened pygame's display."""
    error: str | None = None
    """One line on why the trial failed, if it did."""
    has_crashed: bool = False
    """Whether that was because its process died or hung."""


def run_in_children(source: EnvSource, setups: Sequence[Setup]) -> list[Trial]:
    """Run a trial for each setup, all at once, each in a new process. A paired one loses PyBullet's default client."""
    with ExitStack() as stack:
        children = []
        for setup in setups:
            hides_default_client = setup.is_paired
            work = apart(_run, source, setup, hides_default_client)
            children.append(stack.enter_context(started(work, label=None)))
        trials = []
        for child in children:
            try:
                trials.append(child.answer(PATIENCE_SECONDS))
            except RunError as error:
                first_line = str(error).splitlines()[0]
                trials.append(Trial(seen=[], error=first_line, has_crashed=True))
        return trials


def run_here(source: EnvSource, setups: Sequence[Setup]) -> list[Trial]:
    """Run a trial for each setup in this process, and leave its global generators as they were."""
    trials = []
    with CallersGenerators():
        for setup in setups:
            trial = _run(source, setup, hides_default_client=False)
            trials.append(trial._replace(has_window=False))  # In this process, a window may be the caller's own.
    return trials


def _run(source: EnvSource, setup: Setup, hides_default_client: bool) -> Trial:
    """Run one trial, and close its copies. An exception of theirs becomes the trial's `error`.

    With `hides_default_client`, no copy gets PyBullet's default client, so that one which relies on it fails.
    """
    # `Windows` governs PyBullet's connections. The flag holds for the whole process, and is set only in a child.
    Windows.hides_default_client = hides_default_client
    copies = ExitStack()
    try:
        seed_globals(0)
        play = _play_paired if setup.is_paired else _play_alone
        return play(source, setup, copies)
    except Exception as error:
        return Trial(seen=[], error=RaisedError.of(error).summary)
    finally:
        with suppress(Exception):  # One copy may already have closed what both used.
            copies.close()


def _play_alone(source: EnvSource, setup: Setup, copies: ExitStack) -> Trial:
    """Play one copy, and watch the values that copies would have in common. The copy is added to `copies`."""
    batch = copies.enter_context(trial_batch(source))
    script = Script(batch, seed=0, action_seed=1)
    before: Fingerprint = {}

    def note_once_settled(step: int) -> None:
        if step == _SETTLED_STEP:
            before.update(fingerprint(batch.envs[0], source.maker))

    seen = trace(script, setup.steps, setup.seconds, between=note_once_settled)
    script.reset()  # Some shared values change only at a reset, and the trial may have ended no episode.
    after = fingerprint(batch.envs[0], source.maker)
    changed_names = (name for name in before if name in after and after[name] != before[name])
    return Trial(seen, episodes=script.episodes, changed=next(changed_names, None), has_window=shows_window())


def _play_paired(source: EnvSource, setup: Setup, copies: ExitStack) -> Trial:
    """Play one copy as `_play_alone` does, while a second plays other seeds and actions. Both are added to `copies`."""
    batch = copies.enter_context(trial_batch(source))
    script = Script(batch, seed=0, action_seed=1)
    neighbour: Script | None = None

    def disturb(step: int) -> None:
        nonlocal neighbour
        if step == _SETTLED_STEP:
            second_batch = copies.enter_context(trial_batch(source))
            neighbour = Script(second_batch, seed=1000, action_seed=2)
        if neighbour is None:
            return
        if step % _NEIGHBOURS_RESET_EVERY == 0:
            neighbour.reset()
        else:
            neighbour.step()

    seen = trace(script, setup.steps, setup.seconds, between=disturb)
    script.reset()  # A reset may be what fails beside a second copy.
    return Trial(seen, episodes=script.episodes, has_window=shows_window())
