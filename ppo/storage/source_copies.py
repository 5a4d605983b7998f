"""A run's copies of the files that its environment was made of, under `source/`."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from ppo.storage.atomic import write_whole


def keep_copies(run: Path, files: Mapping[str, bytes], iteration: int) -> None:
    """A version that is replaced moves to `source/until-iteration-N/`."""
    for name in _differing(run, files):
        copy, earlier = run / "source" / name, run / "source" / f"until-iteration-{iteration}" / name
        if copy.exists() and not earlier.exists():
            earlier.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy, earlier)
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, files[name])


def changes_since(run: Path, files: Mapping[str, bytes]) -> str | None:
    """A warning, if the files are not those that the run last trained on. A run without copies cannot tell."""
    names = [name for name in _differing(run, files) if (run / "source" / name).exists()]
    have = "has" if len(names) == 1 else "have"
    return f"Warning: {', '.join(names)} {have} changed since this run was trained." if names else None


def _differing(run: Path, files: Mapping[str, bytes]) -> list[str]:
    """Line endings do not count."""
    copies = {name: run / "source" / name for name in files}
    return [
        name
        for name, copy in copies.items()
        if not copy.exists() or copy.read_bytes().splitlines() != files[name].splitlines()
    ]
