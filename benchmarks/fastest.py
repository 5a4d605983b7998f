"""Steps a second beside the fastest peers that we know of: Rejax on small tasks, and Stable-Baselines3 on pixels.

python -m benchmarks.fastest --peers PYTHON [--cases CartPole-v1 Pendulum-v1 pixels] [--rounds N]

ppo and the peer take turns. `docs/performance.md` has the method.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measuring import ROOT, load, measure, save, table
from benchmarks.speed import PARAMS, STEPS
from ppo.storage.log_reader import read_log

SMALL_ITERATIONS = 60
PIXEL_ITERATIONS = 5
SCREEN = f"{ROOT}/benchmarks/screen.py:Screen"
PIXELS = {"ENV_ID": SCREEN, "EPISODE_STEPS": 1024, "MINIBATCH_SIZE": 256, "NUM_TRAIN_EPOCHS": 4}
PIXEL_ARRANGEMENTS = ("1", "2", "2 channels-last")


def rate_of(ends, steps):
    """Steps a second from the end of the second iteration to that of the last."""
    return round(steps * (len(ends) - 2) / (ends[-1] - ends[1]))


def our_rate(iterations, **changes):
    params = PARAMS | changes | {"NUM_ITERATIONS": iterations}
    with tempfile.TemporaryDirectory() as runs:
        (file := Path(runs) / "params.json").write_text(json.dumps(params))
        measure(sys.executable, "train.py", file, "--runs-dir", runs)
        (log,) = Path(runs).glob("*/*/loss_logs.csv")
        return rate_of(read_log(log, ["seconds"])["seconds"].tolist(), params["EPISODE_STEPS"])


def last_line(*command):
    return json.loads(measure(*command).output.splitlines()[-1])


def peers_rate_on_pixels(python, arrangement):
    ends = last_line(python, "-m", "benchmarks.peer_pixels", PIXEL_ITERATIONS, *arrangement.split())
    return rate_of(ends, PIXELS["EPISODE_STEPS"])


def race(python, case, rounds):
    rates = {"ppo": [], "peer": []}
    if case == "pixels":
        tried = rates["arrangements"] = {one: peers_rate_on_pixels(python, one) for one in PIXEL_ARRANGEMENTS}
    for _ in range(rounds):
        if case == "pixels":
            rates["ppo"].append(our_rate(PIXEL_ITERATIONS, **PIXELS))
            rates["peer"].append(peers_rate_on_pixels(python, max(tried, key=tried.get)))
        else:
            rates["ppo"].append(our_rate(SMALL_ITERATIONS, ENV_ID=case, EPISODE_STEPS=STEPS))
            rates["peer"].append(last_line(python, "benchmarks/peer_rejax.py", case, SMALL_ITERATIONS))
        print(case, rates, flush=True)
    return rates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the peers' interpreter; without it, report the last run")
    parser.add_argument("--cases", nargs="+", default=["CartPole-v1", "Pendulum-v1", "pixels"])
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for case in given.cases if given.peers else []:
        save("fastest", load("fastest") | {case: race(given.peers, case, given.rounds)})
    medians = {case: (median(rates["ppo"]), median(rates["peer"])) for case, rates in load("fastest").items()}
    rows = [[case, ours, theirs, f"{ours / theirs:.2f}"] for case, (ours, theirs) in medians.items()]
    print(table(["Steps a second", "ppo", "Peer", "Ratio"], rows))
