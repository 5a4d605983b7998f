"""What actors that run ahead buy in speed, and cost in score. `docs/scaling.md` has the method."""

import argparse
import pickle
import tempfile
from statistics import median
from typing import Any

import numpy as np

from benchmarks.measuring import load, save
from benchmarks.scores import SEEDS, final_score
from ppo import Agent
from ppo.memory import Rollout
from ppo.run.planning import load_config
from ppo.storage.log_reader import read_log
from tests.runs import toy


def timed(params: dict[str, Any]) -> dict[str, float]:
    """After five iterations of warm-up, in which any head start that the actors had is used up."""
    with tempfile.TemporaryDirectory() as runs:
        agent = Agent(params | {"SEED": 1, "EVAL_EVERY": 0}, train_history_path=runs, quiet=True)
        agent.train()
        assert agent.run_dir
        columns = ["steps", "seconds", "collect_seconds", "update_seconds", "dropped"]
        log = {name: values[5:] for name, values in read_log(agent.run_dir / "loss_logs.csv", columns).items()}
    learned = agent.config.iteration_steps * (len(log["steps"]) - 1)  # Dropped steps do not count.
    figures = {"rate": learned / np.ptp(log["seconds"]), "dropped": log["dropped"].sum()}
    figures |= {name: median(log[name]) for name in columns[2:4]}
    return {name: round(float(value), 3) for name, value in figures.items()}


def speed() -> dict[str, Any]:
    balanced = {"ENV_ID": "CartPole-v1", "NUM_WORKERS": 1, "NUM_ENVS": 4, "NUM_ITERATIONS": 50}
    balanced |= {"ACTOR_HU": [128, 128], "CRITIC_HU": [32, 32], "NUM_TRAIN_EPOCHS": 16, "MINIBATCH_SIZE": 256}
    waiting = {"ENV_ID": toy("Waiting"), "MAX_EPISODE_STEPS": 32, "NUM_TRAIN_EPOCHS": 4}
    uneven = waiting | {"ENV_KWARGS": {"seconds": 0.002, "factors": [1, 2, 3, 4]}, "NUM_ITERATIONS": 30}
    uneven |= {"NUM_WORKERS": 8, "NUM_ENVS": 8, "EPISODE_STEPS": 256}
    results: dict[str, Any] = {}
    for name, params in (("one worker", balanced), ("eight uneven workers", uneven)):
        pairs = [[timed(params | {"MAX_POLICY_LAG": lag}) for lag in (0, 2)] for _ in range(3)]
        ratios = [round(ahead["rate"] / in_step["rate"], 2) for in_step, ahead in pairs]
        results[name] = {"ratios": ratios, "synchronous, then with a lag of 2": pairs}
    for actors in (1, 16):
        params = waiting | {"ENV_KWARGS": {"seconds": 0.01}, "MAX_POLICY_LAG": 2, "NUM_ITERATIONS": 20}
        results[f"{actors} actors, 10 ms a step"] = timed(
            params | {"NUM_WORKERS": actors, "NUM_ENVS": actors, "EPISODE_STEPS": 32 * actors}
        )
    results["bytes a Hopper step"] = round(len(pickle.dumps(Rollout(256, 8, np.dtype(("f4", 15)), 3))) / 2048)
    return results


def score(name: str, seed: int, episodes: int, **changes: Any) -> dict[str, float]:
    """With a lag of 2, and judged as `benchmarks.scores` judges the synchronous runs."""
    config = load_config(name, changes | {"SEED": seed, "MAX_POLICY_LAG": 2, "EVAL_EVERY": 0})[0]
    with tempfile.TemporaryDirectory() as runs:
        agent = Agent(config, train_history_path=runs, quiet=True)
        agent.train()
        assert agent.run_dir
        lag = read_log(agent.run_dir / "loss_logs.csv", ["policy_lag"])["policy_lag"].mean()
        return {"score": final_score(agent.run_dir, episodes), "mean lag": round(float(lag), 2)}


def keep(part: str, results: Any) -> None:
    save("running_ahead", load("running_ahead") | {part: results})
    print(part, results, flush=True)


def main(part: str) -> None:
    if part == "speed":
        return keep(part, speed())
    names, episodes = (["hopper"], 20) if part == "hopper" else (["cartpole", "cartpole-impala"], 100)
    for name in names:
        results = {}
        for seed in SEEDS:
            results[seed] = score(name, seed, episodes, NUM_WORKERS=2)
            keep(name, results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "cartpole", "hopper"])
    main(parser.parse_args().part)
