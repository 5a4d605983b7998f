"""The files that a task is made of, as planning finds them and a run's folder keeps them."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TaskFiles:
    """The user's own code and data that a task needs, and the folders that it needs them in."""

    paths: list[Path] = field(default_factory=list)
    """The files' full paths, with the code first."""
    import_folders: list[Path] = field(default_factory=list)
    """The folders that the task's modules are imported from."""
    working_folder: Path | None = None
    """The folder that the task must run in, if it opens any of the files by a relative path."""
