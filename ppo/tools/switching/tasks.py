"""Work out which task a model of Stable-Baselines3 is for, from the `VecEnv` that it holds.

A chain is a `VecEnv` taken apart into layers: its wrappers, outermost first, and then the vector that they wrap.
"""

from typing import Any, NamedTuple

import gymnasium
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from ppo.config import values
from ppo.envs import normaliser_in
from ppo.tools.switching.supported import class_name, unsupported
from ppo.tools.switching.task_settings import IDLE_WRAPPERS


class FrameStack(NamedTuple):
    """How a model's input is made of the environment's observations."""

    frames: int
    """How many observations are stacked. It is 1 where there is no stack."""
    observation_space: Space[Any]
    """The space of one of them."""


class FoundTask(NamedTuple):
    """What a chain tells of its task."""

    params: dict[str, Any]
    """`ENV_ID` and the other keys of a task. Empty if the environment has no registered id."""
    left_out: list[str]
    """The names of the wrappers and arguments that params cannot express."""


def chain_of(vec_env: Any) -> list[Any]:
    """A `VecEnv`'s wrappers, outermost first, and then the vector itself. Empty for None."""
    chain = []
    while vec_env is not None:
        chain.append(vec_env)
        vec_env = vars(vec_env).get("venv")  # `getattr` would be passed on down the chain.
    return chain


def frame_stack_of(chain: list[Any], model_space: Space[Any]) -> FrameStack:
    """How the chain stacks observations into the model's own observation space. Refuses a stack unlike ours."""
    names = [class_name(layer) for layer in chain]
    if "VecFrameStack" not in names:
        return FrameStack(frames=1, observation_space=model_space)
    position = names.index("VecFrameStack")
    stacker = chain[position]

    inner_normalisers = [layer for layer in chain[position:] if class_name(layer) == "VecNormalize"]
    if inner_normalisers and inner_normalisers[0].norm_obs:
        raise unsupported("VecFrameStack around VecNormalize, which pads with normalised zeros")
    one_frame = stacker.venv.observation_space
    is_flat = len(one_frame.shape or ()) == 1
    if not is_flat or names.count("VecFrameStack") > 1:
        raise unsupported("VecFrameStack on anything but a flat Box")
    frames = stacker.observation_space.shape[0] // one_frame.shape[0]
    return FrameStack(frames=frames, observation_space=one_frame)


def task_of(chain: list[Any]) -> FoundTask:
    """The params that make the chain's environment, as far as they can be told."""
    if not chain:
        return FoundTask(params={}, left_out=[])
    *wrappers, vector = chain
    carried_over = (*IDLE_WRAPPERS, "VecNormalize", "VecFrameStack")
    left_out = [class_name(wrapper) for wrapper in wrappers if class_name(wrapper) not in carried_over]

    spec = _registered_spec(vector)
    if spec is None:
        return FoundTask(params={}, left_out=left_out)
    found = _task_of_spec(spec)
    return FoundTask(params=found.params, left_out=left_out + found.left_out)


def _registered_spec(vector: Any) -> EnvSpec | None:
    """How the vector's first environment was made, or None unless that was from an id that is registered here."""
    if not hasattr(vector, "get_attr"):  # It is a VecNormalize that was loaded on its own.
        return None
    if any(normaliser_in(env) for env in getattr(vector, "envs", ())):
        raise unsupported("Gymnasium's own normalising wrappers, whose statistics are not the model's")
    try:
        # The `spec` of the environment with index 0, in a list of one.
        spec = vector.get_attr("spec", [0])[0]
    except (OSError, EOFError, AttributeError):  # Its subprocesses may have been closed.
        return None
    if isinstance(spec, EnvSpec) and spec.id in gymnasium.registry:
        return spec
    return None


def _task_of_spec(spec: EnvSpec) -> FoundTask:
    """The params for an environment's id, and for all in which it differs from what that id makes by default."""
    defaults = gymnasium.registry[spec.id]
    left_out = []

    kwargs = {}
    for name, value in spec.kwargs.items():
        if not _fits_json(value):
            if name not in defaults.kwargs:
                left_out.append(f"the argument {name}")
            continue
        is_default = name in defaults.kwargs and defaults.kwargs[name] == value
        if not is_default and name != "render_mode":
            kwargs[name] = value

    wrappers = []
    for wrapper in spec.additional_wrappers:
        if wrapper.name in IDLE_WRAPPERS:
            continue
        if _fits_params(wrapper):
            wrappers.append({wrapper.name: wrapper.kwargs})
        else:
            left_out.append(wrapper.name)

    params: dict[str, Any] = {"ENV_ID": spec.id, "ENV_KWARGS": kwargs, "WRAPPERS": wrappers}
    if spec.max_episode_steps != defaults.max_episode_steps:
        params["MAX_EPISODE_STEPS"] = spec.max_episode_steps
    return FoundTask(params=params, left_out=left_out)


def _fits_params(wrapper: WrapperSpec) -> bool:
    """Whether a wrapper can be named in `WRAPPERS`: it is Gymnasium's own, and its arguments are known and plain."""
    is_gymnasiums = wrapper.entry_point.startswith("gymnasium.") and wrapper.name in gymnasium.wrappers.__all__
    return is_gymnasiums and wrapper.kwargs is not None and _fits_json(wrapper.kwargs)


def _fits_json(value: object) -> bool:
    """Whether a params file could hold this value as an argument."""
    try:
        values.arguments({"argument": value})
    except ValueError:
        return False
    return True
