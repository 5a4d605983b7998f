"""Rejax on gymnax's CartPole and Pendulum. Runs in the peers' environment, and prints JSON.

python benchmarks/peer_rejax.py rate ENV_ID ITERATIONS       steps a second with the speed benchmark's settings
python benchmarks/peer_rejax.py RECIPE ENV_ID SEED TARGET    train until the policy's most likely actions score TARGET
"""

import json
import sys
import time

import jax
from rejax import PPO
from rejax.evaluate import evaluate

EPISODES = 100
MOST_STEPS = 600_000
LEAST_STEPS_A_LOOK = 4000


def recipe(activation, envs, steps, epochs, minibatches, **others):
    sizes = {"num_envs": envs, "num_steps": steps, "num_epochs": epochs, "num_minibatches": minibatches}
    return {"agent_kwargs": {"hidden_layer_sizes": (64, 64), "activation": activation}, **sizes, **others}


EQUAL = recipe("tanh", 8, 256, 10, 32, normalize_observations=True)
RECIPES = {
    # Those of Rejax's own `configs/gymnax`.
    "its-own": {
        "CartPole-v1": recipe("tanh", 5, 100, 5, 5, learning_rate=7.5e-4, max_grad_norm=0.5),
        "Pendulum-v1": recipe("swish", 100, 100, 10, 10, learning_rate=1e-3, gamma=0.995, normalize_observations=True),
    },
    "like-ours": {
        "CartPole-v1": recipe("tanh", 16, 64, 10, 8, learning_rate=1e-3, normalize_observations=True),
        "Pendulum-v1": recipe("relu", 8, 128, 10, 16, learning_rate=1e-3, gamma=0.95, gae_lambda=0.9, ent_coef=0.0)
        | {"normalize_observations": True},
    },
}


def trainer_of(env_id, settings, steps):
    trainer = PPO.create(env=env_id, total_timesteps=steps, eval_freq=steps, skip_initial_evaluation=True, **settings)
    return trainer.replace(eval_callback=lambda *_: ())


def rate(env_id, iterations):
    """Compiling is left out."""
    steps = 2048 * iterations
    key = jax.random.PRNGKey(1)
    train = jax.jit(trainer_of(env_id, EQUAL, steps).train).lower(key).compile()
    began = time.perf_counter()
    jax.block_until_ready(train(key))
    return round(steps / (time.perf_counter() - began))


def mean_score(trainer, state):
    def act(observation, _):
        if trainer.normalize_observations:
            observation = trainer.normalize_obs(state.obs_rms_state, observation)
        return trainer.actor.apply(state.actor_ts.params, observation[None], method="_action_dist").mode().squeeze()

    limit = trainer.env_params.max_steps_in_episode
    _, scores = evaluate(act, jax.random.PRNGKey(0), trainer.env, trainer.env_params, EPISODES, limit)
    return scores.mean()


def to_a_score(settings, env_id, seed, target):
    """The first state and the training are compiled apart, so that the policy can be looked at between calls."""
    rollout = settings["num_envs"] * settings["num_steps"]
    steps_a_look = -(-LEAST_STEPS_A_LOOK // rollout) * rollout
    trainer = trainer_of(env_id, settings, steps_a_look)
    state = jax.jit(trainer.init_state)(jax.random.PRNGKey(seed))
    state = jax.tree.map(lambda leaf: jax.device_put(jax.device_get(leaf)), state)  # Weak types would compile twice.
    train = jax.jit(lambda state: trainer.train(train_state=state)[0])
    score_of = jax.jit(lambda state: mean_score(trainer, state))
    result = {"steps": 0, "looking": 0.0, "reached": False}
    while not result["reached"] and result["steps"] < MOST_STEPS:
        state = jax.block_until_ready(train(state))
        began = time.perf_counter()
        result["score"] = float(score_of(state))
        result["looking"] += time.perf_counter() - began
        result["steps"] += steps_a_look
        result["reached"] = result["score"] >= target
    assert train._cache_size() == 1
    return result


if __name__ == "__main__":
    name, env_id, *numbers = sys.argv[1:]
    if name == "rate":
        print(rate(env_id, int(numbers[0])))
    else:
        print(json.dumps(to_a_score(RECIPES[name][env_id], env_id, seed=int(numbers[0]), target=float(numbers[1]))))
