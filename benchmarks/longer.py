"""Compare a run that is made three times as long by a resume with one that was that long from the start.

python -m benchmarks.longer [PARAMS...]
"""

import json
import subprocess
import sys
import tempfile
from statistics import fmean

from benchmarks.measuring import ROOT, load, save, settings, table

PARAMS = ("pendulum", "cartpole", "hopper-mujoco")
SEEDS = (201, 202, 203)
EPISODES = 30


def ppo(*arguments: object) -> str:
    command = [sys.executable, "-m", "ppo", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def score(name: str, seed: int, is_extended: bool) -> float:
    params = json.loads((ROOT / "configs" / f"{name}.json").read_text())
    total = params["TOTAL_STEPS"]
    first = settings(SEED=seed, EXP_NAME="run", NUM_WORKERS=0, TOTAL_STEPS=total // 3 if is_extended else total)
    with tempfile.TemporaryDirectory() as runs:
        run = f"{runs}/{params['ENV_ID']}/run"
        ppo("train", name, "--runs-dir", runs, "--quiet", *first)
        if is_extended:
            ppo("train", run, "--resume", "--quiet", *settings(TOTAL_STEPS=total))
        return json.loads(ppo("evaluate", run, "--no-render", "--json", "--episodes", EPISODES))["mean"]


def main() -> None:
    results = load("longer")
    for name in sys.argv[1:] or PARAMS:
        for seed in SEEDS:
            for way in ("unbroken", "extended"):
                scores = results.setdefault(name, {}).setdefault(way, {})
                if str(seed) not in scores:
                    scores[str(seed)] = round(score(name, seed, is_extended=way == "extended"), 1)
                    save("longer", results)
    rows = [[name, *map(described, ways.values())] for name, ways in results.items()]
    print(table(["Params", "Unbroken", "Extended"], rows))


def described(scores: dict[str, float]) -> str:
    return f"{fmean(scores.values()):,.0f} ({'; '.join(f'{one:,.0f}' for one in scores.values())})"


if __name__ == "__main__":
    main()
