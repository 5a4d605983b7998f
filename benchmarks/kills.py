"""Kill training a hundred times, resume it each time, and compare with the unbroken runs."""

import argparse
import random
import tempfile
from pathlib import Path

from numpy.testing import assert_equal

from benchmarks.measuring import save
from tests.killing import live, outcome, params_for, random_moment

TASKS = ("Pendulum-v1", "CartPole-v1", "HopperBulletEnv-v0")


def main(target: int) -> None:
    rng, kills = random.Random(0), {f"{task}, {workers} workers": 0 for task in TASKS for workers in (0, 2)}
    with tempfile.TemporaryDirectory() as scratch:
        unbroken = Path(scratch, "unbroken")
        for task in TASKS:
            live(params_for(task, 0, iterations=40), unbroken)
        while sum(kills.values()) < target:
            for task in TASKS:
                for workers in (0, 2):
                    params, runs = params_for(task, workers, iterations=40), Path(tempfile.mkdtemp(dir=scratch))
                    while live(params, runs, random_moment(rng) if sum(kills.values()) < target else None):
                        kills[f"{task}, {workers} workers"] += 1
                    assert_equal(outcome(params, runs), outcome(params, unbroken))
                    save("kills", {"kills that left no difference": kills})
                    print(sum(kills.values()), "kills, no difference", flush=True)
                    if sum(kills.values()) >= target:
                        return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    main(parser.parse_args().kills)
