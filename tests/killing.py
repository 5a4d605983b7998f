"""End training at chosen moments, and resume it. `benchmarks/kills.py` does so a thousand times."""

import io
import json
import multiprocessing
import os
import re
import resource
import signal
import time
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from ppo.storage.run_folder import RunFolder
from tests.endings import FAULTS, SIGNALS, Disk

TIMES = ["seconds", "collect_seconds", "update_seconds"]
HUNG_SECONDS = 600
"""How long a test waits for something that must happen. Only a hang takes that long, even on a busy machine."""

# A trainer is forked from a server that has imported TensorFlow but not started it, which saves ten seconds.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tensorflow", "keras", "ppo.agent"])


def params_for(env_id, workers, iterations):
    return {
        **{"ENV_ID": env_id, "EXP_NAME": "run", "SEED": 5, "NUM_WORKERS": workers, "NUM_ITERATIONS": iterations},
        **{"EPISODE_STEPS": 240, "NUM_ENVS": 4, "NUM_TRAIN_EPOCHS": 2, "MINIBATCH_SIZE": 64, "ACTOR_HU": [16]},
        **{"CRITIC_HU": [16], "SAVE_EVERY": 2, "EVAL_EVERY": 5, "EVAL_EPISODES": 1, "CLIP": [0.3, 0.1]},
    }


def tiny_params_for(env_id, workers, iterations):
    """For an eager `Trainer`, which compiles nothing."""
    tiny = {"EPISODE_STEPS": 24, "NUM_TRAIN_EPOCHS": 1, "MAX_EPISODE_STEPS": 10, "EVAL_EVERY": 3, "KEEP_CHECKPOINTS": 2}
    return params_for(env_id, workers, iterations) | tiny


class Trainer:
    """A process that starts or resumes runs from their folders. Whenever it has died, another takes its place."""

    def __init__(self, eager=False):
        self._eager = eager
        self._process = None
        self.operations = 0
        """How many writes, renames and syncs the last call of `live` made in the run's folder."""
        self.has_disk_failed = False
        """Whether one of them failed."""

    def live(self, params, runs_dir, ending=None):
        """Start or resume the run, and train until the `ending` or the run's end. Returns whether it was cut short."""
        if not self._process:
            self._pipe, theirs = _processes.Pipe()
            self._process = _processes.Process(target=_serve, args=(theirs, self._eager))
            self._process.start()
            theirs.close()
        self._pipe.send((params, runs_dir, ending))
        told = {}
        try:
            while "was cut" not in told:
                told |= self._pipe.recv()
        except EOFError:
            status = self.close()
            assert ending, status
            assert ending.cause in SIGNALS, (ending, status)
            assert status == -SIGNALS[ending.cause], (ending, status)
        if "rows" in told and ending.cause != "SIGKILL":
            saved = _folder(params, runs_dir).checkpoints.iterations()
            assert max(saved, default=0) >= told["rows"], f"{ending} lost an iteration"
        self.operations = told.get("operations", 0)
        self.has_disk_failed = told.get("has failed", False)
        return told.get("was cut", True)

    def close(self):
        """End the process, if there is one, and return its exit status."""
        process = self._process
        if process is None:
            return None
        self._process = None
        self._pipe.close()
        process.join()
        return process.exitcode


def _serve(pipe, eager):
    """In the trainer's process: train each run that the pipe asks for, and tell how it ended."""
    from ppo import Agent, RunError

    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in set(SIGNALS.values()) - {signal.SIGINT, signal.SIGKILL}:
        signal.signal(number, signal.SIG_DFL)  # Whatever started the tests may have ignored some.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while True:
        try:
            params, runs_dir, ending = pipe.recv()
        except EOFError:
            return
        folder = _folder(params, runs_dir)
        disk = Disk(folder.path, ending, pipe.send)
        was_cut = True
        try:
            with disk.watched(), redirect_stderr(io.StringIO()):
                if folder.config_path.exists():
                    Agent.resume(folder.path, eager=eager, quiet=True).train()
                else:
                    Agent(params, train_history_path=runs_dir, eager=eager, quiet=True).train()
            was_cut = False
        except KeyboardInterrupt:
            assert ending.cause in SIGNALS
        except RunError as error:
            if not (ending and ending.cause in FAULTS and os.strerror(FAULTS[ending.cause]) in str(error)):
                raise
        pipe.send({"was cut": was_cut, "operations": disk.operations})


def _folder(params, runs_dir):
    return RunFolder(Path(runs_dir) / params["ENV_ID"].rpartition(":")[2] / "run")


def outcome(params, runs_dir):
    """All that a run leaves which should not depend on kills."""
    import h5py

    folder = _folder(params, runs_dir)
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
    result["config"] = json.loads(folder.config_path.read_text()) | {"num workers": None, "given params": None}
    for layer in result["config"]["params layers"]:
        layer["params"].pop("NUM_WORKERS", None)
    result["events"] = {tag: points for tag, points in events_of(folder.path).items() if "seconds" not in tag}
    result["files"] = sorted(path.name for path in folder.path.glob("*.csv"))
    return result


def events_of(run):
    """Each scalar's steps and values, with every record taken as it is, as TensorBoard's default loader does."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    points = {}
    for path in sorted((run / "tensorboard").iterdir()):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                points.setdefault(value.tag, []).append((event.step, value.simple_value))
    return points


def wait_until(condition, seconds=HUNG_SECONDS):
    """Return as soon as `condition()` is true."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)


def wait_while_running(program, condition):
    """Return as soon as `condition()` is true. Fail at once if the `Popen` ends first."""
    wait_until(lambda: program.poll() is not None or condition())
    if program.poll() is not None:
        errors = program.stderr.read() if program.stderr else ""
        raise AssertionError(f"the program ended with status {program.returncode}\n{errors}")


def are_gone(processes):
    """Whether all of these psutil processes have ended."""

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def without_learning_warnings(errors):
    """The lines of a trainer's standard error, but for warnings about its curves.

    Which of those a run has given when a signal reaches it depends on how far it has got.
    """
    return [line for line in errors.splitlines() if not re.match(r"Warning at [\d,]+ steps: ", line)]
