"""What recording costs beside merely playing, and what a run gains by starting from the recordings."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import load, measure, save
from ppo import Agent
from ppo.run.planning import load_config
from ppo.storage.log_reader import read_log

RUN = "runs/HopperBulletEnv-v0/pretrained"
PPO = (sys.executable, "-m", "ppo")
TARGET = 1500


def cost(scratch: Path) -> dict[str, float]:
    """Whole processes, on the same 100 episodes of 1,000 steps."""
    playing = measure(*PPO, "evaluate", RUN, "--no-render", "--episodes", 100).seconds
    collecting = measure(*PPO, "collect", "--policy", RUN, "--out", scratch / "hops", "--steps", 100_000).seconds
    return {
        "playing, s": round(playing, 1),
        "collecting, s": round(collecting, 1),
        "ratio": round(collecting / playing, 2),
    }


def steps_to_target(scratch: Path, name: str, **changes: Any) -> dict[str, int]:
    """Until an evaluation passes the target, and until the last 100 training episodes do."""
    changes |= {"EXP_NAME": name, "SEED": 101, "NUM_WORKERS": 0, "EVAL_EVERY": 4, "EVAL_EPISODES": 2}
    agent = Agent(
        load_config(f"{RUN}/run_config.json", changes | {"SCORE_THRESHOLD": TARGET})[0],
        train_history_path=scratch,
        quiet=True,
    )
    agent.train()
    assert agent.run_dir
    log = read_log(agent.run_dir / "eval_logs.csv", ["steps", "mean"])
    return {"evaluation": int(log["steps"][log["mean"] > TARGET][0]), "training": agent.statistics["steps"]}


def head_start(scratch: Path) -> dict[str, Any]:
    measure(*PPO, "collect", "--policy", RUN, "--out", scratch / "hops", "--episodes", 50)
    pretrained = steps_to_target(scratch, "pretrained", PRETRAIN_FROM=str(scratch / "hops"))
    print(pretrained, flush=True)
    return {"pretrained": pretrained, "from scratch": steps_to_target(scratch, "scratch")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cost", "head-start"])
    part = parser.parse_args().part
    with tempfile.TemporaryDirectory() as scratch:
        results = (cost if part == "cost" else head_start)(Path(scratch))
    save("trajectories", load("trajectories") | {part: results})
    print(results)
