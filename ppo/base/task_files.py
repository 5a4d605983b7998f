"""The files that a task is made of, as planning finds them and a run's folder keeps them."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TaskFiles:
    paths: list[Path] = field(default_factory=list)
    """Full paths, with the code first."""
    import_folders: list[Path] = field(default_factory=list)
    """Where its modules are imported from."""
    working_folder: Path | None = None
    """Where it must run, if it opens any of them by a relative path."""
