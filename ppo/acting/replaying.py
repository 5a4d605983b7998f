"""Bring new environments to where a run's episodes had got, for a resume or for a worker that takes another's place.

An episode is played again from its seed with its recorded actions, and each of the journal's changes is made in its
place. A batch that cannot replay single rows loads the state that it saved, if it can.

A row is one environment of a batch, and a state is all that the networks read at one step. The journal's entries are
the attributes that were set and the methods that were called, each with its time in steps of one environment. `now` is
the time that the run has got to.
"""

import math
from collections.abc import Sequence
from itertools import chain

from ppo.acting.episodes import MAX_REPLAY_STEPS, Ongoing
from ppo.acting.journal import BEFORE_ALL, Entry, Journal
from ppo.acting.rows import Rows
from ppo.envs import ALL

INCOMPLETE_STATE = "the vector's state_dict() leaves out something that its steps depend on, such as a generator"
_DOES_NOT_REPEAT = "the environment does not repeat from its seed and actions"


def take_up(rows: Rows, episodes: Sequence[Ongoing], journal: Journal) -> set[str]:
    """Start the rows, each in its episode. Returns the reasons why any of those could not be taken up exactly."""
    rows.episode_numbers[:] = [episode.number for episode in episodes]
    _repeat(rows, [entry for entry in journal.entries if entry.time == BEFORE_ALL])
    entries = [entry for entry in journal.entries if entry.time != BEFORE_ALL]
    if rows.batch.can_replay:
        return _replay_each(rows, episodes, entries, journal.now)
    return _load_all(rows, episodes, entries, journal.now)


def _replay_each(rows: Rows, episodes: Sequence[Ongoing], entries: list[Entry], now: int) -> set[str]:
    """Replay every episode. A row whose episode does not come out as it was starts its next one instead."""
    changes_during = [_prepare_row(rows, row, episode, entries, now) for row, episode in enumerate(episodes)]
    rows.start()
    failures = {}
    for row, episode in enumerate(episodes):
        reason = _replay(rows, row, episode, changes_during[row])
        if reason:
            failures[row] = reason
    rows.set_lengths([episode.length for episode in episodes])
    # Some changes are left: those that came after the last step, and those that a failed replay did not reach.
    for row, changes_left in enumerate(changes_during):
        _repeat(rows, changes_left, _only(row))
    if failures:
        rows.episode_numbers[list(failures)] += 1
        rows.reset(list(failures))
    return set(failures.values())


def _prepare_row(rows: Rows, row: int, episode: Ongoing, entries: list[Entry], now: int) -> list[Entry]:
    """Make the changes that came before this row's episode. Returns the later ones, timed from its start."""
    # If the episode has yet to begin, every change comes before it.
    began = now - episode.length if episode.has_begun else now + 1
    has_been_reset = False
    for time, change in entries:
        if time < began:
            if change.kind == "call" and not has_been_reset:  # The method may fail on an environment that is unused.
                rows.reset([row])
                has_been_reset = True
            rows.reach(change, _only(row))
    return [Entry(time - began, change) for time, change in entries if time >= began]


def _replay(rows: Rows, row: int, episode: Ongoing, changes: list[Entry]) -> str | None:
    """Play one row's recorded actions from its reset. Returns why the episode cannot go on, if it cannot.

    `changes` are timed from the episode's start. Those that have been made are taken out of the list.
    """
    if episode.length > MAX_REPLAY_STEPS:
        return f"an episode of over {MAX_REPLAY_STEPS:,} steps is too long to replay"
    if episode.has_begun and not rows.task.repeats:
        return _DOES_NOT_REPEAT

    rows.set_lengths(0, _only(row))
    score = 0.0
    for time, sample in enumerate(chain.from_iterable(episode.actions)):
        while changes and changes[0].time <= time:
            rows.reach(changes.pop(0).change, _only(row))
        step = rows.step(sample[None], {}, _only(row))
        score += step.rewards[0]
        if step.terminated[0] or step.truncated[0]:
            return _DOES_NOT_REPEAT
    if not math.isclose(score, episode.score, rel_tol=1e-9, abs_tol=1e-9):
        return _DOES_NOT_REPEAT

    if episode.state is not None:
        if not rows.task.states.look_alike(rows.states[row, ...], episode.state):
            return _DOES_NOT_REPEAT
        rows.states[row] = episode.state  # It has the networks' memories, which a replay does not give.
    return None


def _load_all(rows: Rows, episodes: Sequence[Ongoing], entries: list[Entry], now: int) -> set[str]:
    """Have the batch take up the state that it saved. If it cannot, every row starts its next episode."""
    batch = rows.batch
    had_begun = [episode.has_begun for episode in episodes]
    # Start with the next episodes' seeds, in case loading fails. It is undone below if that works.
    rows.episode_numbers += had_begun
    # A method may fail before the first reset, so calls wait.
    _repeat(rows, [entry for entry in entries if entry.change.kind != "call"])
    batch.stagger()  # So that fresh episodes do not all reach their time limit together.
    rows.start()

    # The state was saved at the end of the last rollout. The changes of that very moment came after it.
    saved = episodes[0].saved
    _repeat(rows, [entry for entry in entries if entry.time < now])
    is_loaded = saved is not None and batch.load(saved)
    _repeat(rows, [entry for entry in entries if entry.time >= now])

    if not is_loaded:
        batch.saved()  # A state that cannot be stored is so refused before any training.
        return {f"{batch.name_when_not_resumed()} cannot be replayed"} if any(had_begun) else set()
    rows.episode_numbers -= had_begun
    rows.states[:] = [episode.state for episode in episodes]
    rows.set_lengths([episode.length for episode in episodes])
    return set() if rows.task.repeats else {INCOMPLETE_STATE}


def _repeat(rows: Rows, entries: Sequence[Entry], which: slice = ALL) -> None:
    """Make these entries' changes again, in their order."""
    for entry in entries:
        rows.reach(entry.change, which)


def _only(row: int) -> slice:
    return slice(row, row + 1)
