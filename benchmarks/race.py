"""Score against time on Hopper: Stable-Baselines3's tuned recipe and `configs/hopper.json`, on one core each.

`--peers PYTHON` runs the peer, which takes most of an hour. Our curves are those of `benchmarks.scores hopper`.
"""

import argparse
import json
import subprocess

from benchmarks.measuring import ROOT, save


def run_peer(python: str) -> None:
    points = []
    command = [python, "-m", "benchmarks.peer_hopper"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as peer:
        for line in peer.stdout or ():
            if line.startswith("{"):
                points.append(json.loads(line))
                save("race", {"stable_baselines3": points})
    if peer.returncode:
        raise SystemExit("The peer failed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    run_peer(parser.parse_args().peers)
