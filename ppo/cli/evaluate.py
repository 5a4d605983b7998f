import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def evaluate(
    run: Annotated[Path, Argument(help="A run's folder.")],
    episodes: Annotated[int, Option(metavar="N", min=1)] = 5,
    seed: Annotated[int, Option(metavar="S", min=0, help="The first episode's seed; the next is S + 1.")] = 0,
    stochastic: Annotated[bool, Option("--stochastic", help="Sample actions, as in training.")] = False,
    epsilon: Annotated[float, Option(metavar="P", min=0, max=1, help="The chance of a random action.")] = 0.0,
    max_episode_steps: Annotated[int | None, Option(metavar="N", min=1, help="Another time limit.")] = None,
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="A checkpoint's name, or best.")] = None,
    no_render: Annotated[bool, Option("--no-render", help="No window, and no video unless asked for.")] = False,
    video: Annotated[Path | None, Option(metavar="FILE", help="Write an .mp4 or .gif, with no window.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, alone on standard output.")] = False,
) -> None:
    """Watch and score a saved policy."""
    from ppo.base import STDERR, STDOUT, redirected
    from ppo.playing import Viewing
    from ppo.tools.evaluate import evaluate_run

    viewing = Viewing(episodes, seed, stochastic, epsilon, not no_render, video)
    with redirected(STDOUT, STDERR) if as_json else nullcontext():
        results = evaluate_run(run, viewing, checkpoint, max_episode_steps)
    if as_json:
        print(json.dumps(results))
