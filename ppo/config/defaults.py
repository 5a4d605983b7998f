"""The layers of defaults: each key's own, those that follow the task's spaces, and those that follow other keys.

A layer is some params and where they came from. A case is one of the conditions in `If`.
"""

import math
from collections.abc import Sequence
from typing import Any

from ppo.config.config import Config
from ppo.config.key import If
from ppo.config.keys import KEYS, as_json_value
from ppo.config.layers import Kind, Layer, Merged
from ppo.config.schedule import Schedule
from ppo.config.task_facts import TaskFacts

DEFAULT_TOTAL_STEPS = 1_000_000

_CONV_LAYERS_BY_LEAST_SIDE = {
    48: ((16, 8, 4), (32, 4, 2)),  # Those of Mnih et al. 2013, arXiv 1312.5602.
    16: ((16, 4, 2), (32, 4, 2)),
    0: ((16, 3, 1),),
}
"""The default convolutions, each as (filters, size, stride), for an image whose shorter side has so many pixels."""
LEAST_SIDE_TO_SHARE = 48
"""From this side on, the convolutions are most of a run's time, and the two networks share them."""

ADAPTING_SOURCES = (f"default, as {If.ADAPTING}", f"default, as {If.ADAPTING_BOX}")
"""The sources of the two layers of defaults that go with `ADAPT`."""
UNITS_FOR_ROOT_OF_INPUTS = 28
UNIT_MULTIPLE = 32
FEWEST_UNITS = 64
MOST_UNITS = (256, 128)
"""With `ADAPT`, a hidden layer's size grows with the square root of an observation's, up to these for the two."""
NOISE_FALL_WITH_ACTIONS = 0.1
"""With `ADAPT`, the noise's ceiling falls as this power of the number of continuous actions."""

_CAUSES = {
    If.LAGGING_NO_BOX: "MAX_POLICY_LAG is above 0",
    If.IMPALA: "LOSS is impala",
    If.LEARNED_NOISE: "ENTROPY_LOSS_COEF needs noise that is learned",
}
"""The cases in which one key changes another's default. An earlier one may bring a later one about."""


def key_defaults() -> Layer:
    """The lowest layer, which has each key's own default."""
    params = {}
    for field, info in Config.model_fields.items():
        if not info.is_required():
            params[field] = as_json_value(info.default)
    # The field's own default is null. Merging drops this limit again if a higher layer gives NUM_ITERATIONS.
    params["total_steps"] = DEFAULT_TOTAL_STEPS
    return Layer(Kind.DEFAULT, "default", params)


def spaces_layers(task: TaskFacts) -> list[Layer]:
    """The defaults that follow from the task's kind of actions and its images."""
    actions_case = If.BOX if task.has_box else If.NO_BOX
    layers = [Layer(Kind.SPACES, f"default, as {actions_case}", _defaults_if(actions_case))]
    if task.image_sides:
        # All images get the same sizes of convolution, so the largest image decides.
        layers.append(_convolutions_layer(side=max(task.image_sides)))
    return layers


def _convolutions_layer(side: int) -> Layer:
    """The default `CONV_LAYERS` and `SHARE_CONVOLUTIONS` for an image whose shorter side has this many pixels."""
    least_side = max(least for least in _CONV_LAYERS_BY_LEAST_SIDE if least <= side)
    convolutions = _CONV_LAYERS_BY_LEAST_SIDE[least_side]
    params = {"conv_layers": as_json_value(convolutions), "share_convolutions": side >= LEAST_SIDE_TO_SHARE}
    return Layer(Kind.SPACES, f"default, as an image's side is {side}", params)


def _adapting_layers(config: Config, task: TaskFacts) -> list[Layer]:
    """The defaults that go with `ADAPT`."""
    wanted_units = UNITS_FOR_ROOT_OF_INPUTS * math.sqrt(task.observations * config.frame_stack)
    units = max(UNIT_MULTIPLE * round(wanted_units / UNIT_MULTIPLE), FEWEST_UNITS)
    hidden_units = [min(units, most) for most in MOST_UNITS]
    params = _defaults_if(If.ADAPTING) | {"actor_hu": hidden_units, "critic_hu": hidden_units}
    source, box_source = ADAPTING_SOURCES
    layers = [Layer(Kind.FOLLOWING, source, params)]
    if task.has_box:
        box_params = _defaults_if(If.ADAPTING_BOX) | {"log_std": _noise_ceiling(task)}
        layers.append(Layer(Kind.FOLLOWING, box_source, box_params))
    return layers


def _noise_ceiling(task: TaskFacts) -> Any:
    """The default `LOG_STD` with `ADAPT`. It is lower for more actions, since their noises add up."""
    for_one_action = KEYS["log_std"].defaults[If.ADAPTING_BOX]
    lowering = NOISE_FALL_WITH_ACTIONS * math.log(max(task.box_actions, 1))
    ceiling = Schedule(round(for_one_action.start - lowering, 2), round(for_one_action.end - lowering, 2))
    return as_json_value(ceiling)


def following_layers(layers: Sequence[Layer], task: TaskFacts) -> list[Layer]:
    """The defaults that follow from the values in `layers`, such as no hidden layers beside an `ACTOR_BODY`."""
    following = []
    config = Merged(layers).config()
    if holds(If.FIXED_RECIPE, config, task):
        following.append(Layer(Kind.FOLLOWING, f"default, as {If.FIXED_RECIPE}", _defaults_if(If.FIXED_RECIPE)))
        config = Merged([*layers, *following]).config()
    if config.adapt:
        following += _adapting_layers(config, task)
    if config.actor_body:
        following.append(Layer(Kind.FOLLOWING, "default, as ACTOR_BODY is set", {"actor_hu": []}))
    if config.critic_body:
        following.append(Layer(Kind.FOLLOWING, "default, as CRITIC_BODY is set", {"critic_hu": []}))
    for case, cause in _CAUSES.items():
        if holds(case, config, task):
            following.append(Layer(Kind.FOLLOWING, f"default, as {cause}", _defaults_if(case)))
            config = Merged([*layers, *following]).config()
    return following


def holds(case: If, config: Config, task: TaskFacts) -> bool:
    """Whether a case applies to a run with these params on this task."""
    is_lagging = config.max_policy_lag > 0
    is_clipped = config.loss == "clipped"
    has_entropy_bonus = config.entropy_loss_coef != 0
    has_other_networks = bool(task.image_sides or config.recurrent or config.actor_body or config.critic_body)
    cases = {
        If.NO_BOX: not task.has_box,
        If.LAGGING_NO_BOX: not task.has_box and is_lagging and is_clipped,
        If.IMPALA: config.loss == "impala",
        If.CLIPPED: is_clipped,
        If.BOX: task.has_box,
        If.FIXED_RECIPE: has_other_networks or is_lagging or not is_clipped or config.pretrain_from is not None,
        If.ADAPTING: config.adapt,
        If.ADAPTING_BOX: config.adapt and task.has_box,
        If.LEARNED_NOISE: task.has_box and has_entropy_bonus,
        If.RECURRENT: config.recurrent is not None,
        If.HIDDEN: bool(config.actor_hu or config.critic_hu),
        If.NORMALISED: config.normalize_observations,
        If.LAGGING: is_lagging,
        If.OFF_POLICY: is_lagging or config.reuse_rollouts > 0,
    }
    return cases[case]


def _defaults_if(case: If) -> dict[str, Any]:
    """The defaults that keys have in this case, by field."""
    return {field: as_json_value(key.defaults[case]) for field, key in KEYS.items() if case in key.defaults}
