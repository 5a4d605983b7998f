"""Read a loaded model of Stable-Baselines3 as ppo's variables. Neither that library nor torch is imported."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array, InputError, Snapshot
from ppo.base.activations import ACTIVATIONS
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.spaces import Spaces, describe, leaves_of, rebuild

_POLICIES = ("ActorCriticPolicy", "MultiInputActorCriticPolicy")
_EXTRACTORS = ("FlattenExtractor", "CombinedExtractor")
MAX_CLIP = 1000
FOR_EVER = 10**15
"""As the count of running statistics, it keeps them as they are."""


@dataclass
class Networks:
    learner: Snapshot
    """The part of a learner's snapshot that the model gives."""
    sizes: dict[str, list[int]]
    activation: str


def kind_of(thing: Any) -> str:
    return type(thing).__name__


def check_model(model: Any) -> None:
    if not any(kind.__name__ == "PPO" for kind in type(model).__mro__):
        loading = " Load it first, with stable_baselines3.PPO.load." * (not hasattr(model, "policy"))
        raise InputError(f"from_sb3 takes a model of Stable-Baselines3's PPO, not a {kind_of(model)}.{loading}")
    policy = model.policy
    for part, kinds in ((policy, _POLICIES), (policy.pi_features_extractor, _EXTRACTORS)):
        if kind_of(part) not in kinds or not type(part).__module__.startswith("stable_baselines3."):
            raise refusal(f"its {kind_of(part)}")
    if kind_of(policy.mlp_extractor) != "MlpExtractor":
        raise refusal(f"its {kind_of(policy.mlp_extractor)}")
    if policy.squash_output:
        raise refusal("squash_output=True")


def refusal(what: str) -> InputError:
    return InputError(f"ppo cannot represent {what}. Train anew: `ppo convert` carries the params over.")


def spaces_of(observations: Any, actions: Any) -> Spaces:
    spaces = Spaces(rebuild(describe(observations)), rebuild(describe(actions)))
    leaves = [leaf for space in (spaces.observations.space, spaces.actions.space) for _, leaf in leaves_of(space)]
    if spaces.observations.images or any(leaf.dtype == np.uint8 and len(leaf.shape) == 3 for leaf in leaves):
        raise refusal("a model that sees images")
    if any(np.any(getattr(leaf, "start", 0)) for leaf in leaves):
        raise refusal("a discrete space whose start is not 0, which Stable-Baselines3 ignores")
    if spaces.actions.has_box and np.dtype(actions.dtype).kind != "f":
        raise refusal("a Box of whole-numbered actions, which Stable-Baselines3 does not round")
    return spaces


def networks_of(policy: Any, spaces: Spaces, normaliser: Any, frames: int) -> Networks:
    variables: dict[str, Array] = {}
    sizes, activations = {}, set()
    statistics, gain = _observation_statistics(normaliser, spaces, frames)
    for role, name, hidden, output in (
        ("actor", "pi", policy.mlp_extractor.policy_net, policy.action_net),
        ("critic", "vf", policy.mlp_extractor.value_net, policy.value_net),
    ):
        layers, between = [*list(hidden)[::2], output], list(hidden)[1::2]
        if odd := [kind_of(layer) for layer in layers if kind_of(layer) != "Linear"]:
            raise refusal(f"its {odd[0]} layer")
        activations |= {kind_of(one) if getattr(one, "alpha", 1) == 1 else "ELU with alpha" for one in between}
        sizes[name] = [len(_array(layer.bias)) for layer in layers[:-1]]
        for index, layer in enumerate(layers):
            place = f"{role}/{'output' if layer is output else f'hidden_{index}'}"
            variables[f"{place}/kernel"] = _array(layer.weight).T * (1 if index else gain[:, None])
            variables[f"{place}/bias"] = _array(layer.bias)
    if len(activations) > 1 or not {name.lower() for name in activations} <= set(ACTIVATIONS):
        raise refusal(f"the activation {' with '.join(sorted(activations))}; it has {', '.join(ACTIVATIONS)}")
    if spaces.actions.has_box:
        _rescale_actions(variables, spaces, None if policy.use_sde else _array(policy.log_std))
    if not all(np.isfinite(values).all() for values in (*variables.values(), *statistics.values())):
        raise InputError("the model holds NaN or infinity. Load one that was saved before it diverged.")
    learner: Snapshot = {"variables": variables} | ({"observations": statistics} if statistics else {})
    if normaliser and normaliser.norm_reward:  # Its critic is in units of the returns' deviation, as ours is.
        moments = _moments(normaliser.ret_rms, normaliser.epsilon)
        variables["critic/scale"], learner["returns"] = np.sqrt(moments["variance"]), {"moments": moments}
    return Networks(learner, sizes, activations.pop() if activations else "Tanh")


def _array(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().numpy(), float)


def _moments(running: Any, more_variance: float) -> Snapshot:
    mean, variance = np.array(running.mean, float), np.array(running.var + more_variance, float)
    return {"count": max(round(running.count), 1), "mean": mean, "variance": variance}


def _observation_statistics(normaliser: Any, spaces: Spaces, frames: int) -> tuple[Snapshot, Array]:
    """With a factor for each input's weights.

    A clip at c deviations is one at 10 of deviations c/10 as wide, if the first layer multiplies by c/10.
    """
    size = frames * spaces.observations.size
    mean, variance, gain = np.zeros(size), np.ones(size), np.ones(size)
    if not (normaliser and normaliser.norm_obs):
        return {}, gain
    if not 0 < (ratio := normaliser.clip_obs / OBSERVATION_LIMIT) <= MAX_CLIP / OBSERVATION_LIMIT:
        raise refusal(f"clip_obs={normaliser.clip_obs:g}, above {MAX_CLIP:,}")
    count = 1
    for keys, leaf, columns in spaces.observations.leaves:
        if isinstance(leaf, Box):
            by_key = normaliser.obs_rms if isinstance(normaliser.obs_rms, dict) else {None: normaliser.obs_rms}
            if (running := by_key.get(keys[0] if keys else None)) is None:
                raise refusal(f"norm_obs_keys that leave out the Box {keys[0]}" if keys else "that VecNormalize")
            own, columns = _moments(running, normaliser.epsilon), slice(None) if frames > 1 else columns
            if own["mean"].size != mean[columns].size:
                raise InputError("vec_normalize is for observations of another size. Pass the model's own.")
            mean[columns], variance[columns] = own["mean"].ravel(), own["variance"].ravel() * ratio**2 - 1e-8
            count, gain[columns] = own["count"] if ratio == 1 else FOR_EVER, ratio
    return {"count": count, "mean": mean, "variance": variance}, gain


def _rescale_actions(variables: dict[str, Array], spaces: Spaces, log_std: Array | None) -> None:
    """Their outputs are in the action's own units. Ours put its bounds at -1 and 1."""
    (part,) = spaces.actions.parts
    radius = np.where(part.radius, part.radius, 1)
    variables["actor/output/kernel"] /= radius
    variables["actor/output/bias"] = (variables["actor/output/bias"] - part.centre) / radius
    if log_std is not None:
        variables["actor/log_std"] = log_std - np.log(radius)
