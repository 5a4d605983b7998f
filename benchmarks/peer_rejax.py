"""Rejax's steps a second with the speed benchmark's settings, compiling left out. Runs in the peers' environment.

python benchmarks/peer_rejax.py ENV_ID ITERATIONS
"""

import sys
import time

import jax
from rejax import PPO

if __name__ == "__main__":
    steps = 2048 * int(sys.argv[2])
    trainer = PPO.create(
        env=sys.argv[1],
        agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
        num_envs=8,
        num_steps=256,
        num_minibatches=32,
        num_epochs=10,
        normalize_observations=True,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
    )
    trainer = trainer.replace(eval_callback=lambda *_: ())
    key = jax.random.PRNGKey(1)
    train = jax.jit(trainer.train).lower(key).compile()
    began = time.perf_counter()
    jax.block_until_ready(train(key))
    print(round(steps / (time.perf_counter() - began)))
