"""verdict.json: how a run's final policy did beside its baseline, or beside random play."""

import json

from pydantic import BaseModel, ValidationError

from ppo.base import InputError
from ppo.storage.run_folder import RunFolder

FILE = "verdict.json"
FORMAT_VERSION = 1


class Verdict(BaseModel):
    """Both subjects' scores, with one entry for each of the same episodes."""

    steps: int
    """How long the policy had trained."""
    baseline: str | None
    """The other subject's name, or None if it played at random."""
    seeds: list[int]
    """The seed of each episode or, on a vector, of each round of episodes."""
    scores: list[float]
    baseline_scores: list[float]

    def as_file(self) -> bytes:
        record = {"format version": FORMAT_VERSION} | self.model_dump()
        return (json.dumps(record, indent=2) + "\n").encode()


def read_verdict(folder: RunFolder) -> Verdict | None:
    """The verdict in a run's folder, or None if it has none."""
    path = folder.path / FILE
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["format version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer ppo. Upgrade ppo.")
        verdict = Verdict.model_validate(record)
        is_whole = len(verdict.scores) == len(verdict.baseline_scores) > 0
    except InputError:
        raise
    except (ValueError, ValidationError, KeyError, TypeError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{path} is damaged. Delete it.")
    return verdict
