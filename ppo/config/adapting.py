"""What `ADAPT` lets follow the task, and how each part yields to a key that the user or the task gives."""

from collections.abc import Collection

PARTS = {
    "noise": ("log_std",),
    "hold": ("noise_beta",),
    "gamma": ("gamma",),
    "lambda": ("lambda_",),
    "actor_lr": ("actor_lr",),
    "reuse": ("reuse_rollouts",),
    "statistics": (),
    "curiosity": (),
    "length": (),
}
"""Each part that adapts, with the fields that settle it instead."""


def settled_parts(given: Collection[str], is_a_schedule_given: bool) -> list[str]:
    """The parts that must not adapt, because these fields were given. A given schedule spans the run, as it says."""
    parts = [part for part, fields in PARTS.items() if any(field in given for field in fields)]
    if is_a_schedule_given:
        parts.append("length")
    return parts
