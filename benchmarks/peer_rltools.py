"""RLtools on CartPole and Pendulum. Runs in the peers' environment, needs a C++ compiler, and prints JSON.

python benchmarks/peer_rltools.py rate ENV_ID ITERATIONS     steps a second with the speed benchmark's settings
python benchmarks/peer_rltools.py RECIPE ENV_ID SEED TARGET  train until the policy's mean actions score TARGET

Its Pendulum is its own, in C++. It has no CartPole and no discrete actions, so it steps Gymnasium's by an action's
sign. It compiles only when its settings have changed.
"""

import json
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformAction
from rltools import PPO

EPISODES = 100
MOST_STEPS = 600_000
STEPS_A_LOOK = 4096
MOST_TIMED_ITERATIONS = 30
ACTIONS = gymnasium.spaces.Box(-1, 1, (1,))
OWN_PENDULUM = {"path": str(Path(__file__).parent / "rltools_pendulum"), "action_dim": 1, "observation_dim": 3}


def recipe(envs, steps, epochs, minibatch, **others):
    sizes = {"N_ENVIRONMENTS": envs, "ON_POLICY_RUNNER_STEPS_PER_ENV": steps, "N_EPOCHS": epochs}
    return {**sizes, "BATCH_SIZE": minibatch, "NORMALIZE_OBSERVATIONS": True, **others}


EQUAL = recipe(8, 256, 10, 64, ACTOR_ACTIVATION_FUNCTION="FAST_TANH", CRITIC_ACTIVATION_FUNCTION="FAST_TANH")
RECIPES = {
    # Its authors' for Pendulum, from rl-tools/rl-tools. They have none for CartPole, which gets a longer horizon.
    "its-own": {
        "CartPole-v1": recipe(4, 1024, 2, 256, GAMMA=0.99, ACTION_ENTROPY_COEFFICIENT=0.0),
        "Pendulum-v1": recipe(4, 1024, 2, 256, GAMMA=0.9, ACTION_ENTROPY_COEFFICIENT=0.0, INITIAL_ACTION_STD=2.0),
    },
    "like-ours": {
        "CartPole-v1": recipe(16, 64, 10, 128, ACTION_ENTROPY_COEFFICIENT=0.0),
        "Pendulum-v1": recipe(8, 128, 10, 64, GAMMA=0.95, LAMBDA=0.9, ACTION_ENTROPY_COEFFICIENT=0.0),
    },
}


def in_gymnasium(env_id):
    env = gymnasium.make(env_id, disable_env_checker=True)
    if env_id == "CartPole-v1":
        return TransformAction(env, lambda action: int(action[0] > 0), ACTIONS)
    return TransformAction(env, lambda action: 2 * action, ACTIONS)


def started(name, env_id, settings, seed):
    env = OWN_PENDULUM if env_id == "Pendulum-v1" else lambda: in_gymnasium(env_id)
    interface = f"{name}_{env_id}".replace("-", "_")
    module = PPO(env, enable_evaluation=False, interface_name=interface, TOTAL_STEP_LIMIT=2 * MOST_STEPS, **settings)
    return module.State(seed)


def rate(env_id, iterations):
    iterations = min(iterations, MOST_TIMED_ITERATIONS)
    state = started("equal", env_id, EQUAL, seed=1)
    state.step()
    began = time.perf_counter()
    for _ in range(iterations):
        state.step()
    return round(2048 * iterations / (time.perf_counter() - began))


def mean_score(state, env, episodes):
    total = 0.0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        is_over = False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(state.action(observation.astype(np.float32)))
            total += float(reward)
            is_over = terminated or truncated
    return total / episodes


def to_a_score(name, env_id, seed, target):
    settings = RECIPES[name][env_id]
    state = started(name, env_id, settings, seed)
    env = in_gymnasium(env_id)
    result = {"steps": 0, "looking": 0.0, "reached": False}
    while not result["reached"] and result["steps"] < MOST_STEPS:
        for _ in range(STEPS_A_LOOK // (settings["N_ENVIRONMENTS"] * settings["ON_POLICY_RUNNER_STEPS_PER_ENV"])):
            state.step()
        began = time.perf_counter()
        result["score"] = mean_score(state, env, episodes=10)
        if result["score"] >= target - abs(target) / 2:  # Only a policy that comes near is worth the whole look.
            result["score"] = mean_score(state, env, EPISODES)
        result["looking"] += time.perf_counter() - began
        result["steps"] += STEPS_A_LOOK
        result["reached"] = result["score"] >= target
    return result


if __name__ == "__main__":
    name, env_id, *numbers = sys.argv[1:]
    if name == "rate":
        print(rate(env_id, int(numbers[0])))
    else:
        print(json.dumps(to_a_score(name, env_id, seed=int(numbers[0]), target=float(numbers[1]))))
