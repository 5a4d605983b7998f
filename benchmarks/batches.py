"""Collecting on large batches: on rows that do nothing, and on each MuJoCo twin beside its bare physics.

python -m benchmarks.batches [--release CHECKOUT]

CHECKOUT is a folder with an earlier release, whose idle rate is measured in turn with this one's.
"""

import argparse
import sys
import time
from contextlib import closing
from statistics import median

import numpy as np
from mujoco.batch import Batch

from benchmarks.measuring import ROOT, measure, save, table
from ppo.acting.episodes import EpisodeTracker
from ppo.acting.runner import Runner
from ppo.run.planning import make_plan
from tests.runs import trained_policy

WALKERS = ("Hopper", "Walker2d", "HalfCheetah", "Ant", "Humanoid", "Swimmer")
SIMULATIONS, STEPS, ROUNDS = 64, 32, 9


class Recorded:
    """Stands in for a twin's batch, and keeps the state before each step."""

    def __init__(self, batch):
        self.batch, self.states = batch, []

    def __getattr__(self, name):
        return getattr(self.batch, name)

    def step(self, ids, substeps):
        self.states.append((self.batch.state.copy(), substeps))
        self.batch.step(ids, substeps)


def twin(env_id, threads):
    """The bare batch binds no field, and is timed on its steps alone, from the very states that the twin met."""
    from ppo.envs.twins import mujoco_batch as batched

    batched.physics_threads = lambda _: threads
    plan, policy = make_plan({"ENV_ID": env_id, "SEED": 1, "NUM_ENVS": SIMULATIONS}), trained_policy(env_id)
    with closing(Runner(plan.task, range(SIMULATIONS))) as runner:
        runner.start(EpisodeTracker(SIMULATIONS).ongoing)
        recorded = runner._rows.batch.batch = Recorded(runner._rows.batch.batch)
        bare, rounds = Batch(recorded.model, SIMULATIONS, threads), []
        for number in range(ROUNDS + 1):
            began = time.perf_counter()
            runner.collect(policy, STEPS, number)
            ours, theirs = time.perf_counter() - began, 0.0
            while recorded.states:
                bare.state[:], substeps = recorded.states.pop(0)
                began = time.perf_counter()
                bare.step(None, substeps)
                theirs += time.perf_counter() - began
            rounds.append((theirs, ours))
    theirs, ours = np.array(rounds[1:]).T
    rates = {name: round(SIMULATIONS * STEPS / median(one)) for name, one in (("bare", theirs), ("collecting", ours))}
    return rates | {"share": round(median(theirs / ours), 2)}


def idle(release):
    cases = {"1,024 rows": (ROOT, 1024), "10,240 rows": (ROOT, 10240)}
    cases |= {"1,024 rows, the release": (release, 1024)} if release else {}
    rates = {name: [] for name in cases}
    for _ in range(3):
        for name, (checkout, rows) in cases.items():
            output = measure("env", f"PYTHONPATH={checkout}", sys.executable, "benchmarks/idle.py", rows).output
            rates[name].append(int(output.split()[-1]))
    return {name: median(own) for name, own in rates.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="CHECKOUT")
    release = parser.parse_args().release
    twins = {f"{name}-v5, {threads}": twin(f"{name}-v5", threads) for name in WALKERS for threads in (1, 2)}
    print(
        table(["Task, threads", "Bare", "Collecting", "Share"], [[name, *row.values()] for name, row in twins.items()])
    )
    save("batches", results := {"twins": twins, "idle": idle(release)})
    print(table(["Idle vector", "Steps a second"], list(results["idle"].items())))
