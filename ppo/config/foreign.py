"""Other trainers' params: which of ours has each one's meaning, and how to tell their files.

The names are those of Stable-Baselines3 and its Zoo, CleanRL and rsl_rl.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo.base import InputError

_SAME = {
    "ENV_ID": "env env_name gym_id task",
    "EXP_NAME": "run_name tb_log_name",
    "WRAPPERS": "env_wrapper",
    "TOTAL_STEPS": "n_timesteps total_timesteps timesteps num_timesteps",
    "NUM_ITERATIONS": "max_iterations num_updates iterations",
    "SCORE_THRESHOLD": "reward_threshold",
    "NUM_ENVS": "n_envs",
    "NUM_TRAIN_EPOCHS": "n_epochs num_epochs epochs update_epochs train_epochs num_learning_epochs",
    "LAMBDA": "lam",
    "CLIP": "clip_range clip_coef clip_param",
    "ENTROPY_LOSS_COEF": "ent_coef entropy_coef",
    "VALUE_LOSS_COEF": "vf_coef",
    "NORMALIZE_ADVANTAGES": "normalize_advantage norm_adv",
    "NORMALIZE_OBSERVATIONS": "norm_obs empirical_normalization obs_normalization actor_obs_normalization "
    "critic_obs_normalization",
    "SCALE_REWARDS": "norm_reward",
    "ACTOR_HU": "actor_hidden_dims",
    "CRITIC_HU": "critic_hidden_dims",
    "ACTIVATION": "activation_fn",
    "RECURRENT": "rnn_type",
    "RECURRENT_UNITS": "lstm_hidden_size rnn_hidden_dim rnn_hidden_size",
    "FRAME_STACK": "n_stack",
    "EVAL_EPISODES": "n_eval_episodes",
    "SAVE_EVERY": "save_interval",
    "INIT_FROM": "trained_agent",
    "TRACKERS": "track logger",
    "DEVICE": "cuda",
}
"""Each of our keys, with the other names that mean just the same. Names in these tables are separated by spaces."""

_WITH_CARE = {
    "n_steps num_steps num_steps_per_env": "EPISODE_STEPS, which counts all environments: multiply by their number",
    "batch_size": "MINIBATCH_SIZE if it is Stable-Baselines3's, or EPISODE_STEPS if it is CleanRL's",
    "num_minibatches num_mini_batches nminibatches": "MINIBATCH_SIZE, the size of each and not their number",
    "learning_rate lr": "ACTOR_LR and CRITIC_LR",
    "anneal_lr": "ACTOR_LR and CRITIC_LR, each as a schedule: [3e-4, 0]",
    "normalize": "NORMALIZE_OBSERVATIONS and SCALE_REWARDS",
    "net_arch hidden_dims": "ACTOR_HU and CRITIC_HU",
    "policy_kwargs": "ACTOR_HU, CRITIC_HU, ACTIVATION and LOG_STD",
    "log_std_init": "LOG_STD, which is measured with the action's bounds at -1 and 1",
    "init_noise_std init_std": "LOG_STD, which is its logarithm",
    "obs_groups": "CRITIC_ONLY, the parts of the observation that the actor does not see",
    "eval_freq": "EVAL_EVERY, which counts iterations and not steps",
    "save_freq": "SAVE_EVERY, which counts iterations and not steps",
}
"""Names whose values need some change, each with our keys and that change."""

_NO_EQUAL = {
    "policy class_name": "the networks follow the spaces",
    "use_sde sde_sample_freq full_std use_expln": "there is no gSDE, and the noise is smooth by default",
    "clip_range_vf clip_vloss use_clipped_value_loss": "the critic's loss is not clipped",
    "schedule desired_kl": "the learning rate does not adapt to the KL divergence",
    "ortho_init": "first weights are always orthogonal",
    "normalize_advantage_per_mini_batch": "advantages are normalised over the whole rollout",
    "clip_obs clip_reward": "normalised observations are clipped at 10, and rewards not at all",
    "clip_actions squash_output": "actions are always clipped to their bounds",
    "verbose progress_bar log_interval tensorboard_log stats_window_size monitor_kwargs": "every iteration is logged",
    "capture_video": "`ppo evaluate` makes videos",
    "save_model": "every run is saved",
    "resume load_run": "a run is resumed by its folder, with --resume",
    "torch_deterministic": "a run always repeats from its seed",
    "wandb_project wandb_project_name wandb_entity": "Weights & Biases reads its own environment variables",
    "callback": "a callback is passed to Agent.train, in Python",
    "vec_env_wrapper": "a vector is wrapped where it is made",
}
"""Names that no key here stands for, each with the reason."""


def _hints() -> dict[str, str]:
    """The three tables above as one sentence for each name."""
    hints: dict[str, str] = {}
    for key, names in _SAME.items():
        hints |= dict.fromkeys(names.split(), f" Here it is {key}.")
    for names, advice in _WITH_CARE.items():
        hints |= dict.fromkeys(names.split(), f" Here it is {advice}.")
    for names, reason in _NO_EQUAL.items():
        hints |= dict.fromkeys(names.split(), f" Leave it out: {reason}.")
    return hints


HINTS = _hints()
"""For each name that another trainer uses, a sentence to append to the error about an unknown key."""


def refuse_if_sb3(path: Path, key: str = "") -> None:
    """Raise `InputError` with the way to convert it, if the path looks like a model of Stable-Baselines3.

    `key` is the params key that named the path, if one did.
    """
    if path.suffix.lower() != ".zip" or path.is_dir():
        return
    prefix = f"{key}: " if key else ""
    raise InputError(
        f"{prefix}{path} looks like a model of Stable-Baselines3, which ppo does not open. In Python, "
        "run ppo.from_sb3(stable_baselines3.PPO.load(path), folder), and name that folder."
    )


def is_zoo_entry(tree: Any) -> bool:
    """Whether a value is the Zoo's params for one task. Those have `n_timesteps` or `policy`, and no `ENV_ID`."""
    if not isinstance(tree, Mapping):
        return False
    names = {str(name).lower() for name in tree}
    return ("n_timesteps" in names or "policy" in names) and "env_id" not in names


def is_zoo_file(tree: Mapping[str, Any]) -> bool:
    """Whether a file is the Zoo's: entries under their tasks' ids, or the one entry that a run of the Zoo saves."""
    is_ours = any(str(name).lower() == "env_id" for name in tree)
    if is_ours:
        return False
    return is_zoo_entry(tree) or any(is_zoo_entry(entry) for entry in tree.values())
