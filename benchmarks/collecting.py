"""How near collecting on PyBullet's robots comes to bare physics, and what a second worker adds. Arguments: robots."""

import sys
import time
from contextlib import ExitStack, closing
from statistics import median

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.measuring import load, save, table
from ppo.acting.collectors import start_collector
from ppo.acting.episodes import EpisodeTracker
from ppo.envs.twins import bullet_batch as batched
from ppo.envs.twins.bullet_robots import ROBOTS
from ppo.run.planning import make_plan
from tests.runs import trained_policy

STEPS, ROUNDS = 96, 5


class TimedPhysics:
    """Stands in for the pybullet module, and adds up the time inside `stepSimulation`."""

    def __init__(self) -> None:
        self._real, self.seconds = batched.pybullet, 0.0
        vars(self).update({name: value for name, value in vars(self._real).items() if name != "stepSimulation"})

    def stepSimulation(self, client: int) -> None:
        began = time.perf_counter()
        self._real.stepSimulation(client)
        self.seconds += time.perf_counter() - began


def measure_robot(env_id: str) -> dict[str, float]:
    policy = trained_policy(env_id)
    with ExitStack() as stack:
        collectors = []
        for workers in (0, 1, 2):
            plan = make_plan({"ENV_ID": env_id, "SEED": 1, "NUM_ENVS": 16, "NUM_WORKERS": workers})
            collector = start_collector(plan.task, plan.config, EpisodeTracker(16), print)
            collectors.append(stack.enter_context(closing(collector)))
        rounds = []
        for index in range(ROUNDS + 1):  # All three play the very same motion, and take turns.
            physics.seconds, seconds = 0.0, []
            for collector in collectors:
                began = time.perf_counter()
                collector.collect(policy, STEPS, index)
                seconds.append(time.perf_counter() - began)
            rounds.append([physics.seconds, *seconds])
        smaller_worker = min(child.memory_info().rss for child in psutil.Process().children())
    bare, inline, one, two = zip(*rounds[1:], strict=True)
    return {
        "bare": round(16 * STEPS / median(bare)),
        "collecting": round(16 * STEPS / median(inline)),
        "share": round(median(a / b for a, b in zip(bare, inline, strict=True)), 2),
        "two workers / one": round(median(a / b for a, b in zip(one, two, strict=True)), 2),
        "MB, worker of 8": round(smaller_worker / 1e6),
    }


if __name__ == "__main__":
    threadpool_limits(1)
    physics = batched.pybullet = TimedPhysics()
    results = load("collecting")
    for robot in sys.argv[1:] or [name.removesuffix("BulletEnv") for name in ROBOTS]:
        save("collecting", results := results | {robot: measure_robot(f"{robot}BulletEnv-v0")})
    print(table(["Robot", *results["Hopper"]], [[name, *row.values()] for name, row in results.items()]))
