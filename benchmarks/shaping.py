"""What the curriculum and the privileged critic each buy on examples/docking.yaml, and what logging `info` costs.

python -m benchmarks.shaping docking [--seeds S...]
python -m benchmarks.shaping logging
"""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ppo.base.processes import Process, side_by_side

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"
BLIND = {"CRITIC_ONLY": [], "WRAPPERS": [{"FilterObservation": {"filter_keys": ["sensors"]}}]}
VARIANTS = {"both": {}, "no privileged critic": BLIND, "no curriculum": {"CURRICULUM": {}}}


def dock(job):
    from ppo import Agent
    from ppo.run.planning import make_plan

    variant, seed = job
    changes = VARIANTS[variant] | {"SEED": seed, "NUM_WORKERS": 0, "EVAL_EVERY": 0, "ISOLATE_ENVS": False}
    agent = Agent(make_plan(ROOT / "examples" / "docking.yaml", changes=changes), train_history_path=False, quiet=True)
    agent.train()
    results = agent.test(200, render=False)
    return {"variant": variant, "seed": seed, "score": results["mean"], "success_rate": results["success_rate"]}


def docking(seeds, out):
    jobs, rows = [(variant, seed) for seed in seeds for variant in VARIANTS], []
    with closing(side_by_side(lambda _: Process(lambda: dock), jobs, 2)) as futures:
        for future in futures:
            print(row := future.result(), flush=True)
            out.write_text(json.dumps(rows := [*rows, row], indent=1) + "\n")


def logging(out):
    """Collecting alone, which shows the cost at its largest. Short turns alternate, so that both meet the same load."""
    from ppo import Agent
    from ppo.acting.collectors import start_collector
    from ppo.acting.episodes import EpisodeTracker

    results = {}
    for env_id, may_batch in (
        ("HalfCheetah-v5", True),
        ("HalfCheetah-v5", False),
        ("Pendulum-v1", True),
        ("CartPole-v1", False),
    ):
        agent = Agent(
            {"ENV_ID": env_id, "SEED": 1, "NUM_WORKERS": 0, "BATCH_ENVS": may_batch}, train_history_path=False
        )
        policy, seconds = agent._run.learner.policy(), {True: [], False: []}
        with ExitStack() as stack:
            start = partial(start_collector, config=agent.config, notify=print)
            collectors = {
                on: start(replace(agent._run.task, log_info=on), tracker=EpisodeTracker(16)) for on in seconds
            }
            for collector in collectors.values():
                stack.callback(collector.close)
            for turn in range(200):
                for on in (True, False)[:: 1 if turn % 2 else -1]:
                    began = time.perf_counter()
                    collectors[on].collect(policy, 64, turn)
                    seconds[on].append(time.perf_counter() - began)
        cost = 1 - statistics.median(off / on for on, off in zip(seconds[True], seconds[False], strict=True))
        results[f"{env_id}, BATCH_ENVS {may_batch}"] = round(cost, 4)
    print(results)
    out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["docking", "logging"])
    parser.add_argument("--seeds", type=int, nargs="+")
    arguments = parser.parse_args()
    if arguments.what == "logging":
        logging(RESULTS / "logging.json")
    elif arguments.seeds:
        docking(arguments.seeds, Path(tempfile.gettempdir(), "docking.json"))
    else:
        docking(range(101, 106), RESULTS / "docking.json")
