"""How long Stable-Baselines3's SAC would take for 1,000,000 steps. Runs in the peers' environment, on an idle machine.

Its defaults are the RL Zoo's recipe for these tasks. Every step costs the same once learning has begun, so a short
stretch gives the rate. The faster of one thread and two counts.
"""

import json
import time
from pathlib import Path

TASKS = ("Hopper-v5", "Walker2d-v5", "HalfCheetah-v5", "Ant-v5", "Humanoid-v5")
WARM_UP, STEPS = 300, 600


def rate(task: str, threads: int) -> float:
    import torch
    from stable_baselines3 import SAC

    torch.set_num_threads(threads)
    model = SAC("MlpPolicy", task, buffer_size=WARM_UP + STEPS, seed=101, device="cpu").learn(WARM_UP)
    began = time.perf_counter()
    model.learn(STEPS, reset_num_timesteps=False)
    return STEPS / (time.perf_counter() - began)


if __name__ == "__main__":
    rates = {task: {threads: round(rate(task, threads), 1) for threads in (1, 2)} for task in TASKS}
    (Path(__file__).parent / "results" / "sac.json").write_text(json.dumps(rates, indent=1) + "\n")
    for task, own in rates.items():
        print(f"{task}: {max(own.values()):.0f} steps a second, {1e6 / max(own.values()) / 60:.0f} minutes")
