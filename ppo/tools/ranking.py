"""`ppo evaluate` with several subjects: play them on the same seeds, and rank them."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ppo.base import InputError
from ppo.base.differences import paired_difference, standard_error
from ppo.envs import Facts, as_bad_input, open_batch
from ppo.playing import Results, Viewing
from ppo.playing.staging import Stage
from ppo.playing.tracing import Trace, check_trace_path, save_traces
from ppo.playing.watching import Played, episode_count, play_episodes, probe_for_playing
from ppo.reporting.tables import as_table, rounded
from ppo.tools.lineup import Lineup

USUAL_EPISODES = 30
"""Five, as for one subject, would tell only very different subjects apart."""


class Ranked(Results):
    """One subject's results, and where it stands. `--json` prints these."""

    name: str
    rank: int
    """From 1. Subjects that cannot be told from the best of a rank share that rank."""
    standard_error: float | None
    """That of the `mean`. None for a single episode."""
    behind_best: float
    """The best subject's mean, less this one's."""
    paired_standard_error: float | None
    """That of `behind_best`."""
    tied_with: list[str]
    """The other subjects that it cannot be told from."""


class Contest(NamedTuple):
    """Each subject's episodes, in the order in which they were named."""

    played: list[Played]
    traces: list[Trace]
    """Empty unless they were asked for."""


def rank(lineup: Lineup, viewing: Viewing, say: Callable[[str], None]) -> list[Ranked]:
    """Play every subject, and `say` the ranking. Returns it, best first."""
    if viewing.video:
        raise InputError("--video films one subject. Leave it out, or compare them with --trace FILE.csv.")
    if viewing.trace:
        check_trace_path(viewing.trace)
    facts = probe_for_playing(lineup.source)
    viewing = replace(viewing, episodes=episode_count(viewing, facts, USUAL_EPISODES))
    with ExitStack() as stack:
        contest = play_all(lineup, facts, viewing, stack, is_traced=viewing.trace is not None)
        ranking = ranked([entrant.name for entrant in lineup.entrants], contest.played)
        say(ranking_as_text(ranking, viewing))
        if viewing.trace:
            save_traces(contest.traces, contest.played[0].results["scores"], viewing.trace, None, say)
    return ranking


def play_all(lineup: Lineup, facts: Facts, viewing: Viewing, stack: ExitStack, is_traced: bool) -> Contest:
    """Play each subject on a new copy of the environment, unseen. The `stack` closes the traces."""
    source = lineup.source
    players = []
    for entrant in lineup.entrants:  # Any that cannot play is refused before the first does.
        try:
            entrant.check_fit(facts, source.name)
        except InputError as error:
            raise InputError(f"{entrant.name}: {error}") from None
        players.append(entrant.player(facts.spaces, viewing.stochastic, viewing.epsilon))
    longest_episode = max(player.longest_episode for player in players)

    contest = Contest(played=[], traces=[])
    warnings: list[str] = []
    for entrant, player in zip(lineup.entrants, players, strict=True):
        player.longest_episode = longest_episode
        traces = [stack.enter_context(closing(Trace(entrant.name, facts)))] if is_traced else []
        with as_bad_input(source.name, kwargs=source.kwargs):
            batch = open_batch(source, player.spaces)
        with batch:
            played = play_episodes(Stage(batch), player, viewing, traces, report=_say_nothing, warn=warnings.append)
        contest.played.append(played)
        contest.traces.extend(traces)
    for warning in dict.fromkeys(warnings):
        print(warning, file=sys.stderr, flush=True)
    return contest


def ranked(names: Sequence[str], played: Sequence[Played]) -> list[Ranked]:
    """The subjects with these names and episodes, best first."""
    best_first = sorted(range(len(names)), key=lambda index: -played[index].results["mean"])
    scores = [subject.scores_by_world for subject in played]
    ranking: list[Ranked] = []
    leader = best_first[0]  # The best subject of the present rank.
    present_rank = 1
    for place, index in enumerate(best_first, start=1):
        if paired_difference(scores[leader], scores[index]).is_sure:
            leader = index
            present_rank = place
        others = [other for other in best_first if other != index]
        tied = [other for other in others if not paired_difference(scores[other], scores[index]).is_sure]
        gap = paired_difference(scores[best_first[0]], scores[index])
        ranking.append(
            {
                "name": names[index],
                "rank": present_rank,
                **played[index].results,
                "standard_error": standard_error(scores[index]),
                "behind_best": gap.mean,
                "paired_standard_error": gap.standard_error,
                "tied_with": [names[other] for other in tied],
            }
        )
    return ranking


def ranking_as_text(ranking: Sequence[Ranked], viewing: Viewing) -> str:
    """A table, and under it a line for each subject that cannot be told from the next."""
    episodes = "1 episode" if viewing.episodes == 1 else f"{viewing.episodes:,} episodes"
    rows = [_row(subject, is_best=subject is ranking[0]) for subject in ranking]
    lines = [
        f"{episodes} each, from seed {viewing.seed}. After \N{PLUS-MINUS SIGN} is a standard error.",
        as_table(rows),
        "",
    ]
    ties = [(better, worse) for better, worse in pairwise(ranking) if worse["name"] in better["tied_with"]]
    for better, worse in ties:
        is_same = better["scores"] == worse["scores"]
        remark = "Their scores are the same in every episode." if is_same else "More --episodes may part them."
        lines.append(f"A tie: {better['name']} and {worse['name']} cannot be told apart. {remark}")
    if not ranking[0]["tied_with"]:
        lines.append(f"The best is {ranking[0]['name']}, by more than luck would give.")
    return "\n".join(lines).strip()


def _row(subject: Ranked, is_best: bool) -> dict[str, str]:
    success_rate = subject["success_rate"]
    return {
        "Rank": str(subject["rank"]),
        "Subject": subject["name"],
        "Mean": _with_error(subject["mean"], subject["standard_error"]),
        "Behind the best": "" if is_best else _with_error(subject["behind_best"], subject["paired_standard_error"]),
        "Success": "" if success_rate is None else f"{success_rate:.0%}",
    }


def _with_error(mean: float, error: float | None) -> str:
    return rounded(mean) if error is None else f"{rounded(mean)} \N{PLUS-MINUS SIGN} {rounded(error)}"


def _say_nothing(_line: str) -> None:
    """Drop a line about one episode. A ranking prints only its table."""
