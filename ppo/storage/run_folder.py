"""A run's folder: where its files are, and reading them back.

A layer is some params together with where they came from, such as the defaults, the params file or a resume. A run's
params are its layers merged.
"""

import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ppo import __version__
from ppo.base import InputError, Location, Snapshot, expanded, remedy
from ppo.config import FORMAT_VERSION, Config, key_of
from ppo.config.files import read_params
from ppo.config.foreign import refuse_if_sb3
from ppo.config.layers import USERS_KINDS, Layer, Merged
from ppo.policy import Policy
from ppo.storage.archive import DamagedError, load_archive
from ppo.storage.atomic import write_whole
from ppo.storage.checkpoints import Checkpoints

_CONFIG_FILE = "run_config.json"
_MAX_TASK_NAME = 60
"""The most characters in the name of a task's folder, which keeps paths short enough for Windows."""
_MAX_RUNS_SUGGESTED = 5
_LIBRARIES = (
    "tensorflow",
    "keras",
    "tensorflow-probability",
    "numpy",
    "gymnasium",
    "mujoco",
    "pybullet",
    "pybullet-envs-gymnasium",
    "box2d",
    "box2d-py",
    "envpool",
    "gym",
    "pettingzoo",
    "dm-control",
)
"""The packages whose versions can change a run's results."""


class RunFolder:
    """The paths in one run's folder, and its run_config.json. The folder need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path = path / _CONFIG_FILE
        self.policy_path = path / "policy.npz"
        self.best_policy_path = path / "best_policy.npz"
        self.checkpoints = Checkpoints(path / "checkpoints")

    @classmethod
    def of(cls, runs_dir: Path, config: Config) -> "RunFolder":
        """The folder of a run with these params: `runs_dir/TASK/EXP_NAME`, with the task's name made fit for a path."""
        safe_name = re.sub(r"[^\w.+-]+", "_", config.task_name).strip(".")
        task_folder = safe_name[:_MAX_TASK_NAME] or "_"
        return cls(expanded(runs_dir) / task_folder / str(config.exp_name))

    @classmethod
    def find(cls, run: Location, mark: str = _CONFIG_FILE) -> "RunFolder":
        """The run that the user named, by its folder or by a file in it. A run is a folder with the file `mark`.

        A command that needs only a log passes that log's name as the `mark`.
        """
        path = expanded(run)
        refuse_if_sb3(path)
        folder = path.parent if path.is_file() else path
        if (folder / mark).is_file():
            return cls(folder)
        if not folder.is_dir():
            raise InputError(f"{run}: no such folder. Name a run, such as runs/Pendulum-v1/my-run.")

        runs_inside = sorted(str(inside) for inside in _subfolders_with(mark, folder))
        if not runs_inside:
            raise InputError(f"{run} has no {mark}. Name a run's folder.")
        suggestions = ", ".join(runs_inside[-_MAX_RUNS_SUGGESTED:])
        raise InputError(f"{run} has no {mark}. Name one of the runs inside it: {suggestions}.")

    @classmethod
    def all_under(cls, folder: Path, mark: str = _CONFIG_FILE) -> list["RunFolder"]:
        """The run in this folder, or else the folders up to two levels down that have the file `mark`."""
        if (folder / _CONFIG_FILE).exists():
            return [cls(folder)]
        return [cls(path) for path in sorted(_subfolders_with(mark, folder))]

    def read_run_config(self) -> Snapshot:
        """Read run_config.json as it stands: the params, and the other entries that `write_run_config` adds."""
        return read_params(self.config_path)

    def read_config(self) -> Config:
        """Read and check the params in run_config.json."""
        record = self.read_run_config()
        try:
            return Config.from_stored(record)
        except InputError as error:
            raise InputError(f"{self.config_path}: {error}") from None

    def read_layers(self) -> list[Layer]:
        """Read the layers of defaults and changes that the run's params were merged from."""
        try:
            stored_layers = self.read_run_config()["params layers"]
            return [Layer.from_snapshot(layer) for layer in stored_layers]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f'{self.config_path}: its "params layers" are damaged ({error}). Change only the params above them.'
            ) from None

    def write_run_config(
        self,
        config: Config,
        layers: Sequence[Layer],
        env_from_python: bool,
        changes: list[Snapshot],
        source_files: Snapshot | None,
        has_evaluation_env: bool = False,
    ) -> None:
        """Write run_config.json: the params, then what a resume needs to know about them.

        `changes` are the params that each resume changed. `source_files` is the manifest of `source/`, or None
        while that folder is still as format version 1 left it. `source/` holds the run's copies of the user's files.
        `env_from_python` says that the environment was passed as an object, class or function, and not by name.
        `has_evaluation_env` says that another was passed for the evaluations.
        """
        given_fields = Merged(layers).fields_given_by(USERS_KINDS)
        record = config.as_recorded() | {
            "format version": FORMAT_VERSION,
            "library versions": library_versions(config),
            "environment from python": env_from_python,
            "evaluation environment from python": has_evaluation_env,
            "given params": sorted(key_of(field) for field in given_fields),
            "changes": changes,
            "source files": source_files,
            "params layers": [layer.snapshot() for layer in layers],
        }
        text = json.dumps(record, indent=2) + "\n"
        write_whole(self.config_path, text.encode())


def _subfolders_with(file_name: str, folder: Path) -> list[Path]:
    """The folders one or two levels under `folder` that hold a file of this name."""
    files = [*folder.glob(f"*/{file_name}"), *folder.glob(f"*/*/{file_name}")]
    return [file.parent for file in files]


def library_versions(config: Config) -> dict[str, str]:
    """The installed version of everything that a run's results may depend on, its task's own package included."""
    packages = list(_LIBRARIES)
    task_module = config.env_id.rpartition(":")[0]  # An id may have the form `package.module:Name-v0`.
    task_package = task_module.partition(".")[0]
    if task_package.isidentifier():
        packages.append(task_package)

    versions = {"ppo": __version__, "python": sys.version.split()[0]}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            versions.setdefault(package, metadata.version(package))
    return versions


def load_policy(run: Location, checkpoint: str | None = None) -> Policy:
    """Load a run's latest policy, its `"best"` one, or that of a named checkpoint. Needs no TensorFlow.

    `run` may also be a policy's own .npz file.
    """
    path = expanded(run)
    if checkpoint is None and path.suffix.lower() == ".npz" and path.is_file():
        return _load_policy_file(path)

    folder = RunFolder(path)
    if not folder.policy_path.is_file():  # A folder with a policy needs no run_config.json.
        folder = RunFolder.find(path)

    if checkpoint is None:
        policy_path = folder.policy_path
        advice = "Wait for its first iteration to end"
    elif str(checkpoint).lower() == "best":
        policy_path = folder.best_policy_path
        advice = "It is written at the first evaluation; see EVAL_EVERY"
    else:
        snapshot = folder.checkpoints.load(str(checkpoint), warn=lambda text: print(text, file=sys.stderr))
        return Policy.from_snapshot(snapshot["policy"])
    if not policy_path.is_file():
        raise InputError(f"{folder.path} has no {policy_path.name}. {advice}.")
    return _load_policy_file(policy_path)


def _load_policy_file(path: Path) -> Policy:
    """Load a policy's .npz file. Whatever is wrong with its content becomes an error that names the file."""
    try:
        return Policy.from_snapshot(load_archive(path, "policy"))
    except DamagedError as error:
        option = remedy("--checkpoint latest", 'checkpoint="latest"')
        raise DamagedError(f"{error} A checkpoint holds the policy too: try {option}.") from None
    except (KeyError, TypeError) as error:
        raise DamagedError(f"{path} is not a whole policy: it lacks {error}.") from None
    except InputError as error:
        names_the_file = str(path) in str(error)
        raise InputError(str(error) if names_the_file else f"{path}: {error}") from None
    except (ValueError, AttributeError, IndexError, AssertionError) as error:
        raise DamagedError(f"{path} is not a whole policy: {error}.") from None
