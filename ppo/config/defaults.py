"""The layers of defaults: each key's own, those that follow the task's spaces, and those that follow other keys."""

from collections.abc import Sequence
from typing import Any

from ppo.config.key import If
from ppo.config.keys import KEYS, Config, key_of, plain
from ppo.config.layers import Kind, Layer, Merged
from ppo.config.task_facts import BODIES, TaskFacts

DEFAULT_TOTAL_STEPS = 1_000_000

# By the shorter side of the largest image. The first are those of Mnih et al. 2013, arXiv 1312.5602.
_CONV_LAYERS = {48: ((16, 8, 4), (32, 4, 2)), 16: ((16, 4, 2), (32, 4, 2)), 0: ((16, 3, 1),)}

CAUSES = {
    If.LAGGING_NO_BOX: "MAX_POLICY_LAG is above 0",
    If.IMPALA: "LOSS is impala",
    If.LEARNED_NOISE: "ENTROPY_LOSS_COEF needs noise that is learned",
}
"""The cases in which one key changes another's default. An earlier one may bring a later one about."""


def key_defaults() -> Layer:
    optional = {field: info for field, info in Config.model_fields.items() if not info.is_required()}
    params = {field: plain(info.default) for field, info in optional.items()}
    return Layer(Kind.DEFAULT, "default", params | {"total_steps": DEFAULT_TOTAL_STEPS})


def spaces_layers(task: TaskFacts) -> list[Layer]:
    actions = If.BOX if task.has_box else If.NO_BOX
    layers = [Layer(Kind.SPACES, f"default, as {actions}", _defaults_if(actions))]
    if task.body:
        layers.append(Layer(Kind.SPACES, body_source(task.body), _defaults_if(task.body)))
    if task.image_sides:
        largest = max(task.image_sides)
        convolutions = next(one for least, one in _CONV_LAYERS.items() if largest >= least)
        source = f"default, as an image's side is {largest}"
        layers.append(Layer(Kind.SPACES, source, {"conv_layers": plain(convolutions)}))
    return layers


def body_source(size: If) -> str:
    """How the layer for this size of body is named."""
    actions, observations = BODIES[size]
    return f"default, as {size}, with at least {actions} continuous actions and {observations} observations"


def following_layers(layers: Sequence[Layer], task: TaskFacts) -> list[Layer]:
    """The defaults that the keys of these layers change."""
    following: list[Layer] = []
    config = Merged(layers).config()
    for role in ("actor", "critic"):
        if getattr(config, f"{role}_body"):
            source = f"default, as {key_of(f'{role}_body')} is set"
            following.append(Layer(Kind.FOLLOWING, source, {f"{role}_hu": []}))
    for case, cause in CAUSES.items():
        if holds(case, config, task):
            following.append(Layer(Kind.FOLLOWING, f"default, as {cause}", _defaults_if(case)))
            config = Merged([*layers, *following]).config()
    return following


def holds(case: If, config: Config, task: TaskFacts) -> bool:
    cases = {
        If.NO_BOX: not task.has_box,
        If.LAGGING_NO_BOX: not task.has_box and config.max_policy_lag and config.loss == "clipped",
        If.IMPALA: config.loss == "impala",
        If.CLIPPED: config.loss == "clipped",
        If.BOX: task.has_box,
        If.MEDIUM: task.body is If.MEDIUM,
        If.LARGE: task.body is If.LARGE,
        If.LEARNED_NOISE: task.has_box and config.entropy_loss_coef,
        If.RECURRENT: config.recurrent,
        If.HIDDEN: config.actor_hu or config.critic_hu,
        If.NORMALISED: config.normalize_observations,
        If.LAGGING: config.max_policy_lag,
        If.OFF_POLICY: config.max_policy_lag or config.reuse_rollouts,
    }
    return bool(cases[case])


def _defaults_if(case: If) -> dict[str, Any]:
    return {field: plain(key.defaults[case]) for field, key in KEYS.items() if case in key.defaults}
