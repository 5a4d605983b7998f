"""Which models of Stable-Baselines3 ppo can represent.

Neither that library nor torch is imported, so their objects are known by their classes' names, and typed as `Any`.
"""

from typing import Any

import numpy as np
from gymnasium import Space

from ppo.base import InputError
from ppo.spaces import Spaces, leaves_of, space_from_snapshot, space_snapshot


def class_name(thing: object) -> str:
    """The name of an object's class."""
    return type(thing).__name__


def unsupported(what: str) -> InputError:
    """The error for a model that has something, such as "its NatureCNN", for which ppo has no equal."""
    return InputError(f"ppo cannot represent {what}. Train anew: `ppo convert` carries the params over.")


def check_model(model: Any) -> None:
    """Raise `InputError` unless this is a loaded PPO model whose networks are the library's own plain ones."""
    is_ppo = any(ancestor.__name__ == "PPO" for ancestor in type(model).__mro__)
    if not is_ppo:
        remedy = "" if hasattr(model, "policy") else " Load it first, with stable_baselines3.PPO.load."
        raise InputError(f"from_sb3 takes a model of Stable-Baselines3's PPO, not a {class_name(model)}.{remedy}")

    policy = model.policy
    extractor = policy.pi_features_extractor
    if not _is_their_own(policy, ("ActorCriticPolicy", "MultiInputActorCriticPolicy")):
        raise unsupported(f"its {class_name(policy)}")
    if not _is_their_own(extractor, ("FlattenExtractor", "CombinedExtractor")):
        raise unsupported(f"its {class_name(extractor)}")
    if class_name(policy.mlp_extractor) != "MlpExtractor":
        raise unsupported(f"its {class_name(policy.mlp_extractor)}")
    if policy.squash_output:
        raise unsupported("squash_output=True")


def checked_spaces(observation_space: Space[Any], action_space: Space[Any]) -> Spaces:
    """A model's spaces, as ours. Raises `InputError` for those that the model reads otherwise than ppo would."""
    # Rebuilding makes them what they will be when the run is read back.
    spaces = Spaces(
        space_from_snapshot(space_snapshot(observation_space)), space_from_snapshot(space_snapshot(action_space))
    )
    leaves = [leaf for _, leaf in leaves_of(spaces.observations.space)]
    leaves += [leaf for _, leaf in leaves_of(spaces.actions.space)]

    has_their_kind_of_image = any(leaf.dtype == np.uint8 and len(leaf.shape) == 3 for leaf in leaves)
    if spaces.observations.images or has_their_kind_of_image:
        raise unsupported("a model that sees images")
    if any(np.any(getattr(leaf, "start", 0)) for leaf in leaves):
        raise unsupported("a discrete space whose start is not 0, which Stable-Baselines3 ignores")
    if spaces.actions.has_box and np.dtype(action_space.dtype).kind != "f":
        raise unsupported("a Box of whole-numbered actions, which Stable-Baselines3 does not round")
    return spaces


def _is_their_own(thing: object, class_names: tuple[str, ...]) -> bool:
    """Whether an object is of one of these classes of Stable-Baselines3, and not of a user's class of that name."""
    return class_name(thing) in class_names and type(thing).__module__.startswith("stable_baselines3.")
