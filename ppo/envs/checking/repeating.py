"""Find out whether an environment does the same again, from the same seed or from a state that it has saved.

A source is the recipe for a task's environments, and a copy is one made from it. A try plays a copy with seeded random
actions, and its trace is all that the copy returned. A frame is one observation as arrays.
"""

from typing import NamedTuple

from ppo.base import Array, Snapshot
from ppo.envs.blaming import blame
from ppo.envs.checking.tracing import Script, Trace, are_alike, trace, trial_batch
from ppo.envs.source import EnvSource
from ppo.envs.stepping.real_batch import RealBatch

SHORT_TRY = 40
"""The steps of an ordinary try."""
LONG_TRY = 2000
"""The steps of a try that looks for an action whose effect shows only late."""
SECONDS_PER_TRY = 1.0
ROUNDING = 1e-4
"""The difference that a user is not warned of. Some simulators' last digits vary from one try to the next."""
STEPS_FROM_A_STATE = 300
"""Enough for most tasks to end an episode, since a reset is often the only use of a generator."""
SECONDS_FROM_A_STATE = 1.5


class Repeatability(NamedTuple):
    """What tries with the same and with other actions have shown of an environment."""

    repeats: bool
    """The same seed and actions give the same steps."""
    repeats_with_globals: bool
    """They do at least if the global generators are seeded too."""
    actions_matter: bool | None
    """Other actions give other steps. None if that cannot be told, because nothing repeats."""


def repeatability_of(source: EnvSource) -> Repeatability:
    """Make a copy, and play it several times over. Raises `RunError` if it fails."""
    with trial_batch(source) as batch:
        try:
            repeats = _repeats(batch, fixes_globals=False, tolerance=ROUNDING)
            with_globals = repeats or _repeats(batch, fixes_globals=True, tolerance=ROUNDING)
            actions_matter = _actions_matter(batch) if with_globals else None
        except Exception as error:
            raise blame(source.name, "when an episode was played again", error, source.kwargs) from None
    return Repeatability(repeats, with_globals, actions_matter)


def can_be_resumed(source: EnvSource) -> bool:
    """False if a copy shows that a resume would not bring its episodes back exactly, by replay or from its state.

    A resume replays the actions of single environments from their seeds. A vector must save and load its own state.
    """
    with trial_batch(source) as batch:
        if batch.can_replay:
            return _repeats(batch, fixes_globals=False, tolerance=0.0)
        return _returns_to_its_state(batch)


def _repeats(batch: RealBatch, fixes_globals: bool, tolerance: float) -> bool:
    """Whether the same seed and actions give the same steps, with another try in between.

    The try in between shows up whatever carries over from one episode to the next. With `fixes_globals`, Python's and
    NumPy's global generators are seeded too. Numbers may differ by up to `tolerance`.
    """

    def tried(seed: int) -> Trace:
        script = Script(batch, seed=seed, action_seed=seed, fixes_globals=fixes_globals)
        return trace(script, SHORT_TRY, SECONDS_PER_TRY)

    first = tried(1)
    tried(2)
    return are_alike(first, tried(1), tolerance)


def _actions_matter(batch: RealBatch) -> bool:
    """Whether two tries with the same seed and other actions ever differ."""
    for seed, steps in ((1, SHORT_TRY), (2, LONG_TRY), (3, LONG_TRY)):
        one = trace(Script(batch, seed=seed, action_seed=1), steps, SECONDS_PER_TRY)
        other = trace(Script(batch, seed=seed, action_seed=2), steps, SECONDS_PER_TRY)
        if not are_alike(one, other):
            return True
    return False


def _returns_to_its_state(batch: RealBatch) -> bool:
    """False if a batch that loads a saved state does not do again what it did from there."""
    first_frames = batch.start(range(1, 1 + batch.size))
    saved: Snapshot | None = batch.saved()
    if saved is None:
        return True  # Its episodes start afresh on a resume, which says so.

    def played_from(frames: Array, steps: int) -> Trace:
        script = Script(batch, seed=0, action_seed=0, fixes_globals=False)
        script.frames = frames.copy()  # So that the script goes on from here, and does not begin with a reset.
        return trace(script, steps, SECONDS_FROM_A_STATE)

    before = played_from(first_frames, STEPS_FROM_A_STATE)
    # Another start and a few steps follow, so that nothing is right merely by being left as it was.
    other_frames = batch.start(range(2, 2 + batch.size))
    played_from(other_frames, steps=3)
    batch.load(saved)
    return are_alike(before, played_from(first_frames, len(before)))
