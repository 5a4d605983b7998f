"""Steps a second with equal settings, beside the fastest peers that we know of and beside what the machine could do.

python -m benchmarks.fastest --peers PYTHON [--cases CartPole-v1 Pendulum-v1 pixels A1] [--rounds N]

ppo and the peers take turns. `docs/performance.md` has the method.
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks import limits
from benchmarks.measuring import ROOT, last_line, load, save, table
from benchmarks.speed import PARAMS, train_with


class Case(NamedTuple):
    params: dict
    iterations: int
    peers: dict[str, list[str]]
    """Each peer's command in each of its set-ups, after the interpreter and before the number of iterations."""
    limit: Callable[[], int]


def small_task(env_id, observations, outputs):
    peers = {
        "Rejax": [f"benchmarks/peer_rejax.py rate {env_id}"],
        "RLtools": [f"benchmarks/peer_rltools.py rate {env_id}"],
    }
    products = limits.products_of(observations, 64, 64, outputs) + limits.products_of(observations, 64, 64, 1)
    return Case(PARAMS | {"ENV_ID": env_id}, 100, peers, partial(limits.of_arithmetic, products, epochs=10))


PIXELS = {
    "ENV_ID": f"{ROOT}/benchmarks/screen.py:Screen",
    "EPISODE_STEPS": 1024,
    "MINIBATCH_SIZE": 256,
    "NUM_TRAIN_EPOCHS": 4,
}
FIRST_CONVOLUTION = 21 * 21 * 16 * (8 * 8 * 4)
ENCODER = FIRST_CONVOLUTION + 11 * 11 * 32 * (4 * 4 * 16) + 11 * 11 * 32 * 128
PIXEL_PRODUCTS = ENCODER + limits.products_of(128, 64, 64, 6) + limits.products_of(128, 64, 64, 1)
PIXEL_SET_UPS = ("1 channels-first", "2 channels-first", "2 channels-last")
A1 = {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": {"model": "a1/a1.urdf"}, "EVAL_EVERY": 0, "SEED": 1}
CASES = {
    "CartPole-v1": small_task("CartPole-v1", observations=4, outputs=2),
    "Pendulum-v1": small_task("Pendulum-v1", observations=3, outputs=1),
    "pixels": Case(
        PARAMS | PIXELS,
        10,
        {"Stable-Baselines3": [f"-m benchmarks.peer_pixels {set_up}" for set_up in PIXEL_SET_UPS]},
        partial(limits.of_arithmetic, PIXEL_PRODUCTS, epochs=4, in_first_layer=FIRST_CONVOLUTION),
    ),
    "A1": Case(A1, 30, {"rsl_rl": ["-m benchmarks.peer_rsl_rl rate"]}, limits.of_a1s_physics),
}


def our_rate(case):
    """Steps a second from the end of the second iteration to that of the last."""
    _, log = train_with(case.params | {"NUM_ITERATIONS": case.iterations})
    return round((log["steps"][-1] - log["steps"][1]) / (log["seconds"][-1] - log["seconds"][1]))


def race(python, case, rounds):
    def rate_of(command):
        return last_line(python, *command.split(), case.iterations)

    fastest = {peer: max(ways, key=rate_of) if len(ways) > 1 else ways[0] for peer, ways in case.peers.items()}
    rates = {name: [] for name in ("ppo", *case.peers, "limit")}
    for _ in range(rounds):
        rates["ppo"].append(our_rate(case))
        for peer, command in fastest.items():
            rates[peer].append(rate_of(command))
        rates["limit"].append(case.limit())
        print(rates, fastest, flush=True)
    return rates


def report(results):
    rows = []
    for case, rates in results.items():
        ours, limit = median(rates["ppo"]), median(rates["limit"])
        for peer in CASES[case].peers:
            theirs = median(rates[peer])
            rows.append([case, f"{ours:,}", peer, f"{theirs:,}", f"{ours / theirs:.2f}", f"{limit:,}"])
    print(table(["Steps a second", "ppo", "Peer", "Its rate", "Ratio", "Limit"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the peers' interpreter; without it, report the last run")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for name in given.cases if given.peers else []:
        rates = race(given.peers, CASES[name], given.rounds)
        save("fastest", load("fastest") | {name: rates})
    report(load("fastest"))
