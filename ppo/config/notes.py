"""The sentences that tell the user where a run's params do something other than they seem to say.

A layer is some params and where they came from, and `merged` holds all of a run's layers and the values that won.
"""

from ppo.config.config import Config
from ppo.config.defaults import ADAPTING_SOURCES, holds
from ppo.config.keys import KEYS, as_json_value
from ppo.config.layers import DEFAULT_KINDS, USERS_KINDS, Kind, Layer, Merged
from ppo.config.names import key_of
from ppo.config.schedule import Schedule
from ppo.config.spelling import shown
from ppo.config.task_facts import TaskFacts


def about_idle_keys(merged: Merged, task: TaskFacts) -> list[str]:
    """A note for each key that the user gave, and that has no effect on this run.

    A run_config.json that is used as a params file gives every key. So a value that equals its default gets no note.
    """
    config = merged.config()
    default_layers = [layer for layer in merged.layers if layer.kind in DEFAULT_KINDS]
    default_values = Merged(default_layers).values
    users_fields = merged.fields_given_by(USERS_KINDS)
    notes = []
    for field, key in KEYS.items():
        is_chosen = field in users_fields and merged.values[field] != default_values.get(field)
        if is_chosen and key.only and not holds(key.only, config, task):
            notes.append(f"{key_of(field)} has no effect unless {key.only}.")

    has_scheduled_noise = task.has_box and isinstance(config.log_std, Schedule)
    if has_scheduled_noise and config.entropy_loss_coef and "entropy_loss_coef" in users_fields:
        notes.append("ENTROPY_LOSS_COEF has no effect on Box actions while LOG_STD follows a schedule.")
    return notes


def about_following_defaults(merged: Merged) -> list[str]:
    """A note for each key that changed the defaults of others, such as "LOSS is impala, so by default ..."."""
    notes = []
    for layer in merged.layers:
        # That the user's own network replaces the hidden layers is no surprise.
        drops_hidden_layers = bool(layer.fields & {"actor_hu", "critic_hu"})
        # Nearly every run has the defaults that go with ADAPT, or the one that turns it off.
        is_about_adapting = layer.source in ADAPTING_SOURCES or "adapt" in layer.fields
        if layer.kind is not Kind.FOLLOWING or drops_hidden_layers or is_about_adapting:
            continue
        changes = _changes_made_by(layer, merged)
        if changes:
            # The source of such a layer reads like "default, as LOSS is impala".
            cause = layer.source.removeprefix("default, as ")
            notes.append(f"{cause}, so by default {changes}.")
    return notes


def _changes_made_by(layer: Layer, merged: Merged) -> str:
    """In words, the keys that have this layer's value and would have another without it: "CLIP is 0.1, ..."."""
    config = merged.config()
    other_layers = [other for other in merged.layers if other is not layer]
    values_without_it = Merged(other_layers).values
    changes = []
    for field, value in layer.params.items():
        if merged.origins[field] is layer and value != values_without_it[field]:
            brief_value = as_json_value(getattr(config, field), is_brief=True)
            changes.append(f"{key_of(field)} is {shown(brief_value)}")
    return ", ".join(changes)


def about_sizes(config: Config, merged: Merged, task: TaskFacts) -> list[str]:
    """Notes on numbers of steps that do not fit the rollout. `config` has the numbers that were worked out."""
    return _about_rounded_rollout(config, merged, task) + _about_short_curricula(config) + _about_sequences(config)


def _about_rounded_rollout(config: Config, merged: Merged, task: TaskFacts) -> list[str]:
    """A note if an iteration takes more than `EPISODE_STEPS`, and the user's own numbers are the cause."""
    if config.iteration_steps == config.episode_steps:
        return []
    users_fields = merged.fields_given_by(USERS_KINDS)
    chose_steps = "episode_steps" in users_fields
    # With several agents in a world, the default number of steps seldom fits, whatever the user chooses.
    chose_copies = bool(users_fields & {"num_envs", "num_workers"}) and not task.agents
    if not (chose_steps or chose_copies):
        return []
    return [f"An iteration takes {config.iteration_steps:,} steps: EPISODE_STEPS, rounded up to fill NUM_ENVS."]


def _about_short_curricula(config: Config) -> list[str]:
    """A warning for each schedule that ends in the first iteration. It was probably meant as a list of four levels.

    Four numbers, such as `[1, 2, 3, 4]`, are read as `[start, end, start_step, end_step]`.
    """
    notes = []
    for name, course in config.curriculum.items():
        if isinstance(course, Schedule) and course.end_step and course.end_step < config.iteration_steps:
            notes.append(
                f"Warning: the CURRICULUM of {name} is a schedule that ends at step {course.end_step:,}, within the "
                "first iteration. For levels, write {levels: [...], score: X}."
            )
    return notes


def _about_sequences(config: Config) -> list[str]:
    """Notes if a recurrent network's sequences do not fit the minibatch, or the rollout."""
    length = config.steps_in_a_row
    notes = []
    if config.minibatch_size % length:
        notes.append(f"MINIBATCH_SIZE is rounded up to whole sequences of {length} steps.")
    if config.recurrent and length < config.sequence_length:
        notes.append(f"Sequences have {length} steps, not SEQUENCE_LENGTH: raise EPISODE_STEPS, or lower NUM_ENVS.")
    return notes
