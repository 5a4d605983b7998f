"""Watch a run's policy in the environment that its params name."""

from dataclasses import replace
from pathlib import Path

from ppo.envs import EnvSource
from ppo.playing import Results, Viewing, watch
from ppo.reporting.console import Lines
from ppo.storage import RunFolder, load_policy


def evaluate_run(run: Path, viewing: Viewing, checkpoint: str | None, max_episode_steps: int | None) -> Results:
    folder, policy = RunFolder.find(run), load_policy(run, checkpoint)
    return watch(policy, source_of(folder, max_episode_steps), viewing, folder.path, Lines().say)


def source_of(folder: RunFolder, max_episode_steps: int | None = None) -> EnvSource:
    config = folder.read_config()
    if folder.read_record().get("environment from python"):
        print(f"This run was given its environment in Python. Using {config.env_id}, which may differ.")
    limit = max_episode_steps or config.max_episode_steps
    source = EnvSource.find(config.env_id, config.env_kwargs, limit, beside=folder.path, wrappers=config.wrappers)
    return replace(source, is_isolated=bool(config.isolate_envs))
