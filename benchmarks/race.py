"""Score against time on Hopper: Stable-Baselines3's tuned recipe and `configs/hopper.json`, on one core each.

`--peers PYTHON` runs the peer, which takes most of an hour. Our curves are those of `benchmarks.scores hopper`.
"""

import argparse
import json
import subprocess

import numpy as np
from matplotlib.figure import Figure

from benchmarks.measuring import ROOT, load, save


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


def report() -> None:
    peer = load("race")["stable_baselines3"]
    final, minutes = peer[-1]["score"], peer[-1]["seconds"] / 60
    print(f"Stable-Baselines3 ends at {final:,.0f} after {peer[-1]['steps']:,} steps and {minutes:.1f} minutes.")
    chart = Figure(figsize=(8, 3.2), dpi=100, layout="constrained")
    panel = chart.add_subplot(xlabel="Minutes on one core", ylabel="Deterministic score", title="HopperBulletEnv-v0")
    panel.plot([one["seconds"] / 60 for one in peer], [one["score"] for one in peer], "0.4", label="Stable-Baselines3")
    panel.axhline(final, color="0.4", linestyle=":", linewidth=1)
    for seed, result in load("scores")["hopper"]["seeds"].items():
        seconds, scores = (np.array(result[f"evaluation {name}"].split(), float) for name in ("seconds", "mean"))
        panel.plot(seconds / 60, scores, label=f"ppo, seed {seed}")
        for mark in (next(one for one in peer if one["score"] > 0.9 * final), peer[-1]):
            ours = np.min(seconds[scores >= mark["score"]], initial=np.inf) / 60
            print(f"{mark['score']:,.0f}: peer {mark['seconds'] / 60:.1f} minutes, seed {seed} {ours:.1f}")
    panel.set(xlim=(0, None), ylim=(0, None))
    panel.legend(loc="lower right")
    chart.savefig(ROOT / "docs" / "images" / "race.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON")
    if python := parser.parse_args().peers:
        run_peer(python)
    report()
