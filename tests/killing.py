"""Kill training at chosen moments and resume it. `benchmarks/kills.py` does the same, a hundred times."""

import json
import multiprocessing
import os
import random
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ppo.storage.run_folder import RunFolder

TIMES = ["seconds", "collect_seconds", "update_seconds"]

# Each life is forked from a server that has imported TensorFlow but not started it, which saves ten seconds.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tensorflow_probability.python.distributions", "keras", "ppo.agent"])


def params_for(env_id, workers, iterations):
    return {
        **{"ENV_ID": env_id, "EXP_NAME": "run", "SEED": 5, "NUM_WORKERS": workers, "NUM_ITERATIONS": iterations},
        **{"EPISODE_STEPS": 240, "NUM_ENVS": 4, "NUM_TRAIN_EPOCHS": 2, "MINIBATCH_SIZE": 64, "ACTOR_HU": [16]},
        **{"CRITIC_HU": [16], "SAVE_EVERY": 2, "EVAL_EVERY": 5, "EVAL_EPISODES": 1, "CLIP": [0.3, 0.1]},
    }


def _life(params, runs_dir, moment):
    """Start or resume. A `moment` is (n, delay): SIGKILL comes that long after the n-th file is synced."""
    from ppo import Agent

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    real_fsync, count = os.fsync, 0

    def fsync(descriptor):
        nonlocal count
        count += 1
        if moment and count == moment[0]:
            threading.Timer(moment[1], die).start() if moment[1] else die()
        real_fsync(descriptor)

    os.fsync = fsync
    run = Path(runs_dir) / params["ENV_ID"] / "run"
    is_started = (run / "run_config.json").exists()
    (Agent.resume(run, quiet=True) if is_started else Agent(params, None, *[None] * 5, runs_dir, quiet=True)).train()


def live(params, runs_dir, moment=None):
    """Returns whether it was killed."""
    process = _processes.Process(target=_life, args=(params, runs_dir, moment))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), process.exitcode
    return process.exitcode != 0


def random_moment(rng: random.Random):
    """Half fall inside a save, with a file written but not yet in place. The rest fall anywhere."""
    return rng.randint(1, 70), rng.choice([0, rng.uniform(0, 0.1)])


def outcome(params, runs_dir):
    """All that a run leaves which should not depend on kills."""
    import h5py

    folder = RunFolder(Path(runs_dir) / params["ENV_ID"] / "run")
    state = folder.checkpoints.load("latest", print)
    result = {name: state[name] for name in ("learner", "episodes", "best", "policy")}
    for name in ("loss", "score", "eval"):
        table = pd.read_csv(folder.path / f"{name}_logs.csv", dtype=str, keep_default_na=False)
        result[name] = table.drop(columns=TIMES, errors="ignore").to_numpy().tolist()
    for name in ("policy", "best_policy"):
        result[f"{name}.npz"] = dict(np.load(folder.path / f"{name}.npz"))
    for name in ("actor", "critic"):
        with h5py.File(folder.path / f"{name}.weights.h5") as file:
            keys = []
            file.visit(keys.append)
            result[f"{name}.h5"] = [file[key][()] for key in keys if isinstance(file[key], h5py.Dataset)]
    result["config"] = json.loads(folder.config_path.read_text()) | {"num workers": None}
    return result


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
