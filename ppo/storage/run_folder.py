"""A run's folder: where its files are, and reading them back."""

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

_LIBRARIES = (
    *("tensorflow", "keras", "tensorflow-probability", "numpy", "gymnasium"),
    *(
        "mujoco",
        "pybullet",
        "pybullet-envs-gymnasium",
        "box2d",
        "box2d-py",
        "envpool",
        "gym",
        "pettingzoo",
        "dm-control",
    ),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path = path / "run_config.json"
        self.policy_path = path / "policy.npz"
        self.best_policy_path = path / "best_policy.npz"
        self.checkpoints = Checkpoints(path / "checkpoints")

    @classmethod
    def of(cls, runs_dir: Path, config: Config) -> "RunFolder":
        """`runs_dir/ENV_ID/EXP_NAME`."""
        task = re.sub(r"[^\w.+-]+", "_", config.task_name).strip(".")[:60]
        return cls(expanded(runs_dir) / (task or "_") / str(config.exp_name))

    @classmethod
    def find(cls, run: Location, mark: str = "run_config.json") -> "RunFolder":
        """The run at this path, or that holds this file. A run is a folder with the file `mark`."""
        refuse_if_sb3(path := expanded(run))
        folder = path.parent if path.is_file() else path
        if (folder / mark).is_file():
            return cls(folder)
        if not folder.is_dir():
            raise InputError(f"{run}: no such folder. Name a run, such as runs/Pendulum-v1/my-run.")
        inside = sorted(str(file.parent) for pattern in ("*", "*/*") for file in folder.glob(f"{pattern}/{mark}"))
        advice = f"Name one of the runs inside it: {', '.join(inside[-5:])}" if inside else "Name a run's folder"
        raise InputError(f"{run} has no {mark}. {advice}.")

    @classmethod
    def all_under(cls, folder: Path, mark: str = "run_config.json") -> list["RunFolder"]:
        """The run in this folder, or else those up to two levels down."""
        inside = sorted(file.parent for depth in ("*", "*/*") for file in folder.glob(f"{depth}/{mark}"))
        return [cls(path) for path in ([folder] if (folder / "run_config.json").exists() else inside)]

    def read_record(self) -> Snapshot:
        """run_config.json as it stands."""
        return read_params(self.config_path)

    def read_config(self) -> Config:
        record = self.read_record()
        try:
            return Config(**record)
        except InputError as error:
            raise InputError(f"{self.config_path}: {error}") from None

    def read_layers(self) -> list[Layer]:
        try:
            return [Layer.from_snapshot(layer) for layer in self.read_record()["params layers"]]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f'{self.config_path}: its "params layers" are damaged ({error}). Change only the params above them.'
            ) from None

    def write_record(
        self,
        config: Config,
        layers: Sequence[Layer],
        env_from_python: bool,
        changes: list[Snapshot],
        source_files: Snapshot | None,
    ) -> None:
        """`source_files` is None while `source/` is still as format version 1 left it."""
        record = config.as_recorded() | {
            "format version": FORMAT_VERSION,
            "library versions": library_versions(config),
            "environment from python": env_from_python,
            "given params": sorted(map(key_of, Merged(layers).fields_from(USERS_KINDS))),
            "changes": changes,
            "source files": source_files,
            "params layers": [layer.snapshot() for layer in layers],
        }
        write_whole(self.config_path, (json.dumps(record, indent=2) + "\n").encode())


def library_versions(config: Config) -> dict[str, str]:
    """Of all that a run's results may depend on, the package that holds its task included."""
    versions = {"ppo": __version__, "python": sys.version.split()[0]}
    package = config.env_id.rpartition(":")[0].partition(".")[0]
    for name in (*_LIBRARIES, *([package] if package.isidentifier() else [])):
        with suppress(metadata.PackageNotFoundError):
            versions.setdefault(name, metadata.version(name))
    return versions


def load_policy(run: Location, checkpoint: str | None = None) -> Policy:
    """A run's latest policy, its `"best"` one, or that of a named checkpoint. Needs no TensorFlow.

    `run` may also be a policy's own .npz file.
    """
    path = expanded(run)
    if checkpoint is not None or path.suffix.lower() != ".npz" or not path.is_file():
        folder = RunFolder(path) if (path / "policy.npz").is_file() else RunFolder.find(path)
        if checkpoint is None:
            path, advice = folder.policy_path, "Wait for its first iteration to end"
        elif str(checkpoint).lower() == "best":
            path, advice = folder.best_policy_path, "It is written at the first evaluation; see EVAL_EVERY"
        else:
            snapshot = folder.checkpoints.load(str(checkpoint), lambda text: print(text, file=sys.stderr))
            return Policy.from_snapshot(snapshot["policy"])
        if not path.is_file():
            raise InputError(f"{folder.path} has no {path.name}. {advice}.")
    try:
        return Policy.from_snapshot(load_archive(path, "policy"))
    except DamagedError as error:
        way = remedy("--checkpoint latest", 'checkpoint="latest"')
        raise DamagedError(f"{error} A checkpoint holds the policy too: try {way}.") from None
    except (KeyError, TypeError) as error:
        raise DamagedError(f"{path} is not a whole policy: it lacks {error}.") from None
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    except (ValueError, AttributeError, IndexError, AssertionError) as error:
        raise DamagedError(f"{path} is not a whole policy: {error}.") from None
