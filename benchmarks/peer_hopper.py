"""Train Hopper with Stable-Baselines3 and the RL Zoo's tuned recipe. Runs in the peers' environment.

Prints a JSON line for each evaluation. The clock starts with the process and stops during evaluations.
The recipe is from hyperparams/ppo.yml in DLR-RM/rl-baselines3-zoo.
"""

import json
import time
from statistics import fmean

from benchmarks.peer import make_env

ENV_ID = "HopperBulletEnv-v0"
STEPS = 2_000_000
ROLLOUTS_PER_EVALUATION = 12


def main() -> None:
    began = time.perf_counter()

    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

    torch.set_num_threads(1)
    envs, judge = VecNormalize(VecMonitor(DummyVecEnv([lambda: make_env(ENV_ID)] * 16))), make_env(ENV_ID)
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=512,
        batch_size=128,
        n_epochs=20,
        gamma=0.99,
        gae_lambda=0.9,
        learning_rate=3e-5,
        clip_range=lambda remaining: 0.4 * max(remaining, 0),
        use_sde=True,
        sde_sample_freq=4,
        policy_kwargs={"log_std_init": -2, "ortho_init": False, "activation_fn": torch.nn.ReLU, "net_arch": [256, 256]},
        seed=101,
        device="cpu",
    )

    def play(seed: int) -> float:
        observation, score, is_over = judge.reset(seed=seed)[0], 0.0, False
        while not is_over:
            action = model.predict(envs.normalize_obs(observation), deterministic=True)[0]
            observation, reward, terminated, truncated, _ = judge.step(action)
            score, is_over = score + reward, terminated or truncated
        return score

    def evaluate(episodes: int) -> None:
        nonlocal began
        paused = time.perf_counter()
        score = fmean(play(10_000 + episode) for episode in range(episodes))
        print(json.dumps({"steps": model.num_timesteps, "seconds": paused - began, "score": score}), flush=True)
        began += time.perf_counter() - paused

    class Evaluations(BaseCallback):
        def _on_rollout_start(self) -> None:
            if self.n_calls and self.n_calls % (512 * ROLLOUTS_PER_EVALUATION) == 0:
                evaluate(5)

        def _on_step(self) -> bool:
            return True

    model.learn(STEPS, Evaluations())
    evaluate(20)


if __name__ == "__main__":
    main()
