"""The Zoo's `env_kwargs` and `env_wrapper`, which say how an environment is made, as params.

The Zoo is the RL Zoo, Stable-Baselines3's collection of tuned settings. An entry is its settings for one task.
"""

from collections.abc import Mapping
from typing import Any

from ppo.config import values
from ppo.tools.switching.translation import Translation, read_setting

Wrapper = dict[str, dict[str, Any]]
"""One item of `WRAPPERS`: a dict with one entry, from the wrapper's name to its arguments."""

IDLE_WRAPPERS = ("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "RecordEpisodeStatistics", "RecordVideo")
"""Wrappers that do not change the task."""

_KEYS_OF_NORMALISERS = {"NormalizeObservation": "NORMALIZE_OBSERVATIONS", "NormalizeReward": "SCALE_REWARDS"}
"""Gymnasium's normalising wrappers, each with the key that does its job here."""

_THEIR_PACKAGES = ("stable_baselines3", "sb3_contrib", "rl_zoo3", "utils")
"""Where the Zoo's own wrappers live. Its early versions called their package `utils`."""

DEFAULT_FRAME_SKIP = 4
"""For how many steps the Zoo's `FrameSkip` holds an action, unless it is told."""


def translate_task(entry: Mapping[str, Any]) -> Translation:
    """The params for the part of an entry that says how its environment is made."""
    result = Translation()
    kwargs, time_limit = split_env_kwargs("env_kwargs", entry.get("env_kwargs"))
    if kwargs:
        result.params["ENV_KWARGS"] = kwargs
    if time_limit:
        result.params["MAX_EPISODE_STEPS"] = time_limit

    wrappers: list[Wrapper] = []
    for theirs in read_setting("env_wrapper", values.wrapper_list, entry.get("env_wrapper")):
        ((path, arguments),) = theirs.items()
        wrappers += _translate_wrapper(path, arguments, result)
    if wrappers:
        result.params["WRAPPERS"] = [_in_short(wrapper) for wrapper in wrappers]
    return result


def split_env_kwargs(setting: str, given: object) -> tuple[dict[str, Any], int | None]:
    """The environment's own arguments, and the time limit, from a setting that the Zoo passes to `gymnasium.make`."""
    kwargs = read_setting(setting, values.arguments, given)
    kwargs.pop("disable_env_checker", None)
    given_limit = kwargs.pop("max_episode_steps", None)
    time_limit = read_setting(f"{setting}.max_episode_steps", values.optional(values.whole(1)), given_limit)
    return kwargs, time_limit


def _in_short(wrapper: Wrapper) -> Wrapper | str:
    """A wrapper as a params file writes it: as its name alone, if it has no arguments."""
    ((name, arguments),) = wrapper.items()
    return wrapper if arguments else name


def _translate_wrapper(path: str, arguments: dict[str, Any], result: Translation) -> list[Wrapper]:
    """The wrappers that stand in for the one at a dotted `path`. A param that does its job goes into `result`."""
    module, _, name = path.rpartition(".")
    package = module.partition(".")[0]

    if package in ("gymnasium", "gym"):
        if name not in _KEYS_OF_NORMALISERS:
            return [{name: arguments}]
        key = _KEYS_OF_NORMALISERS[name]
        result.params[key] = True
        result.differences.append(f"{name}: {key} stands in, with statistics over all environments.")
        return []

    if package not in _THEIR_PACKAGES:  # It is the user's own.
        our_name = f"{module}:{name}" if module else name
        return [{our_name: arguments}]

    match name:
        case "Monitor":
            return []
        case "FrameSkip":
            return [{"ActionRepeat": {"steps": arguments.get("skip", DEFAULT_FRAME_SKIP)}}]
        case "YAMLCompatResizeObservation":
            return [{"ResizeObservation": arguments}]
        case "TimeFeatureWrapper":
            result.differences.append(
                f"{name}: TimeAwareObservation gives the time gone, where that gives the time left."
            )
            return [{"TimeAwareObservation": {"normalize_time": True}}]
        case "AtariWrapper":
            return _translate_atari_wrapper(arguments, result)
        case _:
            result.differences.append(f"{name}: it is kept, and needs {package} to be installed.")
            return [{f"{module}:{name}": arguments}]


def _translate_atari_wrapper(arguments: dict[str, Any], result: Translation) -> list[Wrapper]:
    """Gymnasium's wrappers that stand in for `AtariWrapper`. What they do otherwise goes into `result`.

    None of them clips rewards or ends an episode with a life, because a score must be the game's, as in the Zoo.
    """
    wrappers: list[Wrapper] = []
    stickiness = arguments.get("action_repeat_probability")
    if stickiness:
        wrappers.append({"StickyAction": {"repeat_action_probability": stickiness}})
    same_in_both = ("noop_max", "frame_skip", "screen_size")
    wrappers.append({"AtariPreprocessing": {name: arguments[name] for name in same_in_both if name in arguments}})

    difference = "AtariWrapper: Gymnasium's AtariPreprocessing neither presses FIRE nor ends an episode with each life."
    if arguments.get("clip_reward", True):
        result.params["SCALE_REWARDS"] = True
        difference += " Rewards are scaled, not clipped."
    result.differences.append(difference)
    return wrappers
