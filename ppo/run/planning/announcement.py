"""The lines that say, before it starts, what a run is going to do."""

from pathlib import Path

from ppo.run.planning.plan import Plan


def announcement(plan: Plan, steps_done: int, iterations_done: int, folder: Path | None) -> str:
    """The run's task, spaces, sizes and folder, each on a line under its heading."""
    lines = [
        ("Task", f"{plan.config.env_id}, seed {plan.seed}"),
        *plan.summary.items(),
        ("Spaces", _spaces(plan)),
        ("Weights", _weights(plan)),
        ("Steps", _steps(plan, steps_done, iterations_done)),
        ("Folder", str(folder) if folder else "none: nothing is written"),
    ]
    return "\n".join(f"{heading:<9} {text}" for heading, text in lines)


def _spaces(plan: Plan) -> str:
    """The observation and action spaces in words, with any action masks and `CRITIC_ONLY` parts."""
    text = str(plan.spaces)
    if plan.spaces.has_masks:
        text += ", with masks"
    if plan.config.critic_only:
        text += f"; only the critic sees {', '.join(plan.config.critic_only)}"
    return text


def _weights(plan: Plan) -> str:
    """The number of weights in words. Those of a user's own network are not known until TensorFlow has made it."""
    if plan.config.actor_body or plan.config.critic_body:
        return "as your networks have them"
    actor, critic = plan.weight_counts
    return f"{actor + critic:,} (actor {actor:,}, critic {critic:,})"


def _steps(plan: Plan, steps_done: int, iterations_done: int) -> str:
    """The run's length in words, and where each iteration's steps are collected."""
    config = plan.config
    total = f"{config.expected_steps(steps_done, iterations_done):,}"
    if steps_done:
        total += f", going on from {steps_done:,}"
    place = "this process"
    if config.num_workers:
        place = _counted(config.num_workers, "Ray worker" if config.ray_address else "worker")
    return (
        f"{total}; {config.iteration_steps:,} an iteration, from {_counted(config.num_envs, 'environment')} in {place}"
    )


def _counted(count: int, noun: str) -> str:
    """Such as "1 worker" or "2 workers"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
