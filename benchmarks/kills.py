"""Cut training short in every way, resume it each time, and compare with the unbroken runs."""

import argparse
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from numpy.testing import assert_equal

from benchmarks.measuring import save
from tests.endings import FAULTS, Ending, random_ending
from tests.killing import Trainer, outcome, tiny_params_for

TASKS = ("Pendulum-v1", "CartPole-v1", "HopperBulletEnv-v0")


def at_random(trainer: Trainer, scratch: Path, workers: int, target: int) -> Iterator[Counter[str]]:
    """The endings so far by cause, after each run that has ended as the unbroken one did."""
    rng, counts, unbroken = random.Random(workers), Counter[str](), scratch / "unbroken"
    for task in TASKS:
        trainer.live(tiny_params_for(task, 0, iterations=30), unbroken)
    while counts.total() < target:
        params, runs = tiny_params_for(rng.choice(TASKS), workers, iterations=30), scratch / "cut"
        while trainer.live(params, runs, ending := random_ending(rng, 90) if counts.total() < target else None):
            assert ending
            counts[ending.cause] += 1
        assert_equal(outcome(params, runs), outcome(params, unbroken))
        shutil.rmtree(runs)
        yield counts


def in_turn(trainer: Trainer, scratch: Path) -> Iterator[Counter[str]]:
    """Fail each write, rename and sync of a run that saves twice and evaluates."""
    params, counts, runs = tiny_params_for(TASKS[0], 0, iterations=2), Counter[str](), scratch / "cut"
    trainer.live(params, scratch / "unbroken")
    expected = outcome(params, scratch / "unbroken")
    for at in range(1, trainer.operations + 1):
        for cause in FAULTS:
            if trainer.live(params, runs, Ending(cause, at)):
                trainer.live(params, runs)
            assert_equal(outcome(params, runs), expected, f"{cause} at operation {at}")
            shutil.rmtree(runs)
            counts[cause] += 1
        yield counts


def main(part: str, endings: int) -> None:
    with tempfile.TemporaryDirectory() as name, closing(Trainer(eager=True)) as trainer:
        scratch, workers = Path(name), 2 * (part == "workers")
        for counts in in_turn(trainer, scratch) if part == "in-turn" else at_random(trainer, scratch, workers, endings):
            save(f"kills-{part}", {"endings that left no difference": dict(sorted(counts.items()))})
            print(counts.total(), "endings, no difference", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="inline", choices=("inline", "workers", "in-turn"))
    parser.add_argument("--kills", type=int, default=500, help="how many endings at random")
    arguments = parser.parse_args()
    main(arguments.part, arguments.kills)
