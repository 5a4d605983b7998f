"""What a run must know of its environment before it starts: whether copies need keeping apart, and what to refuse."""

from dataclasses import replace

from ppo.base import InputError
from ppo.config import Config
from ppo.envs import EnvSource, Facts, probe
from ppo.envs.sharing import UncheckedError, find_sharing

MAX_ISOLATED = 256
"""Each such copy is a Python process, of about 100 MB."""


def examine(
    source: EnvSource, config: Config, is_thorough: bool, notes: list[str]
) -> tuple[EnvSource, Facts, str | None]:
    """The source, isolated if it has to be; what it is; and the reason for isolating it, if the check found one."""
    is_named_code = not (source.is_stock or source.is_from_python)
    # With a worker for each copy there is nothing to check. The trainer's own copies are simply kept apart.
    is_alone = is_named_code and "num_envs" in config.given() and config.num_workers >= config.num_envs
    sharing = None
    if config.isolate_envs is None and (is_thorough or not is_alone):
        try:
            sharing = find_sharing(source, is_thorough)
        except UncheckedError as error:
            is_bad_return = error.args[0].startswith(("ReturnError", "ObservationError"))  # Training will name it.
            notes += (
                []
                if is_bad_return
                else [
                    f"Warning: cannot tell if copies disturb each other, as one failed even alone: {error.args[0]}. "
                    "ISOLATE_ENVS: true keeps them apart in any case."
                ]
            )
    is_isolated = bool(sharing or config.isolate_envs or (is_alone and config.isolate_envs is None))
    source = replace(source, is_isolated=is_isolated and source.lent is None, timeout=config.worker_timeout)
    facts = probe(source)
    if sharing and facts.is_sync_vector:
        raise InputError(
            f"the environments inside the SyncVectorEnv disturb each other: {sharing}. "
            "Give ppo the function that makes one environment, or use an AsyncVectorEnv."
        )
    return source, facts, sharing


def environment_notes(
    source: EnvSource, facts: Facts, sharing: str | None, config: Config, is_resumed: bool
) -> list[str]:
    notes = []
    if facts.normaliser:
        fault = (
            f"{source.name} normalises with running statistics of its own, as NormalizeObservation and NormalizeReward "
            "do. Those are not saved, so the saved policy or its scores would be wrong. Remove that wrapper: "
            f"{facts.normaliser} does its job."
        )
        if not is_resumed:
            raise InputError(fault)
        notes.append(f"Warning: {fault}")
    if config.isolate_envs and source.lent is not None:
        notes.append("ISOLATE_ENVS has no effect on an environment object.")
    elif config.isolate_envs and config.num_envs > MAX_ISOLATED * (source.group_size or 1) and not config.ray_address:
        cause = f", because {sharing}" if sharing else ""
        raise InputError(
            f"each copy of {source.name} needs a process{cause}. Lower NUM_ENVS to {MAX_ISOLATED} or less."
        )
    if sharing:
        notes.append(f"Each copy of the environment gets a process of its own, because {sharing}.")
    if facts.asks_for_window:
        notes.append("The environment asks for a window. It trains without one, and gets it when it is evaluated.")
    return notes
