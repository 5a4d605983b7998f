"""Train a peer on the speed benchmark's settings. Runs in the peers' environment.

Prints one JSON object: the time at which each iteration began.
"""

import argparse
import importlib
import json
import time
from typing import Any


def make_env(env_id: str) -> Any:
    import gymnasium

    if "Bullet" in env_id:
        importlib.import_module("pybullet_envs_gymnasium")
    return gymnasium.make(env_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["stable_baselines3", "sbx", "sb3_contrib"])
    parser.add_argument("env_id")
    parser.add_argument("--iterations", type=int, required=True)
    parser.add_argument("--subprocesses", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

    torch.set_num_threads(arguments.threads)
    makers = [lambda: make_env(arguments.env_id)] * 8
    # Forking spares each subprocess its own import of torch. JAX is imported only afterwards.
    envs = SubprocVecEnv(makers, "fork") if arguments.subprocesses else DummyVecEnv(makers)
    times: list[float] = []

    class Clock(BaseCallback):
        def _on_rollout_start(self) -> None:
            times.append(time.perf_counter())

        def _on_step(self) -> bool:
            return True

    library, is_recurrent = importlib.import_module(arguments.library), arguments.library == "sb3_contrib"
    model = (library.RecurrentPPO if is_recurrent else library.PPO)(
        "MlpLstmPolicy" if is_recurrent else "MlpPolicy",  # Two tanh layers of 64 units in each network.
        VecNormalize(VecMonitor(envs)),
        policy_kwargs={"net_arch": [64, 64]} | ({"lstm_hidden_size": 64} if is_recurrent else {}),
        n_steps=256,
        batch_size=64,
        n_epochs=10,
        seed=1,
        device="cpu",
    )
    model.learn(2048 * arguments.iterations, Clock())
    times.append(time.perf_counter())
    envs.close()
    print("\n" + json.dumps({"times": times}))


if __name__ == "__main__":
    main()
