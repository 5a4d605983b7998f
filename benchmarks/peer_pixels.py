"""Train Stable-Baselines3 on `Screen`, with ppo's convolutions shared between its networks. Runs among the peers.

python -m benchmarks.peer_pixels THREADS channels-first|channels-last ITERATIONS

Prints its steps a second, after the first two iterations.
"""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

from benchmarks.screen import Screen


class Encoder(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=128)
        first = nn.Conv2d(4, 16, 8, stride=4, padding=2)
        second = nn.Conv2d(16, 32, 4, stride=2, padding=2)
        self.layers = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Flatten(), nn.Linear(3872, 128), nn.ReLU())

    def forward(self, images):
        return self.layers(images)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    layers = {"features_extractor_class": Encoder, "net_arch": [64, 64]}
    envs = DummyVecEnv([Screen] * 8)
    model = PPO("CnnPolicy", envs, policy_kwargs=layers, n_steps=128, batch_size=256, n_epochs=4, seed=1, device="cpu")
    if "channels-last" in sys.argv:
        model.policy.to(memory_format=torch.channels_last)
    ends = []
    for _ in range(int(sys.argv[3])):
        model.learn(1024, reset_num_timesteps=False)
        ends.append(time.perf_counter())
    print(round(1024 * (len(ends) - 2) / (ends[-1] - ends[1])))
