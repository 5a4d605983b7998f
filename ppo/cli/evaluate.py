"""The flags of `ppo evaluate`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def evaluate(
    subjects: Annotated[
        list[str],
        Argument(metavar="SUBJECT...", help="A run's folder, a policy's .npz file, a rule as file.py:name, or random."),
    ],
    episodes: Annotated[int | None, Option(metavar="N", min=1, help="[default: 5, or 30 to rank]")] = None,
    seed: Annotated[int, Option(metavar="S", min=0, help="The first episode's seed; the next is S + 1.")] = 0,
    stochastic: Annotated[bool, Option("--stochastic", help="Sample actions, as in training.")] = False,
    epsilon: Annotated[float, Option(metavar="P", min=0, max=1, help="The chance of a random action.")] = 0.0,
    max_episode_steps: Annotated[int | None, Option(metavar="N", min=1, help="Another time limit.")] = None,
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="A checkpoint's name, or best.")] = None,
    no_render: Annotated[bool, Option("--no-render", help="No window, and no video unless asked for.")] = False,
    video: Annotated[Path | None, Option(metavar="FILE", help="Write an .mp4 or .gif, with no window.")] = None,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write every step to a .csv, with a picture.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON, alone on standard output.")] = False,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the task.")] = None,
    sweeps: Annotated[list[str] | None, Option("--sweep", metavar="KEY=[V1,V2,...]", help="Score each value.")] = None,
) -> None:
    """Watch and score a policy or a rule, or rank several."""
    from ppo.base import STDERR, STDOUT, InputError, redirected
    from ppo.config.files import parse_assignments
    from ppo.playing import Viewing
    from ppo.playing.window import picture_opener
    from ppo.tools.evaluating import evaluate_subjects

    if sweeps and len(sweeps) > 1:
        raise InputError("--sweep varies one key. Fix the others with --set.")
    all_assignments = list(assignments or ())
    if max_episode_steps:
        all_assignments.append(f"MAX_EPISODE_STEPS={max_episode_steps}")
    changes = parse_assignments(all_assignments)
    viewing = Viewing(
        episodes=episodes,
        seed=seed,
        stochastic=stochastic,
        epsilon=epsilon,
        render=not no_render,
        video=video,
        trace=trace,
        on_picture=None if as_json or no_render else picture_opener(),
    )

    # With --json, standard output is kept for the results alone.
    other_output = redirected(STDOUT, STDERR) if as_json else nullcontext()
    with other_output:
        results = evaluate_subjects(subjects, viewing, checkpoint, changes, sweeps[0] if sweeps else None)
    if as_json:
        print(json.dumps(results))
