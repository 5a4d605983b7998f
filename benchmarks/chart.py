"""Draw the README's chart from the saved results of `speed.py`, `fastest.py` and `to_a_score.py`."""

from statistics import median

from matplotlib.figure import Figure

from benchmarks.measuring import ROOT, load

TITLES = {"pixels": "84×84×4 images", "A1": "Unitree A1"}  # noqa: RUF001
LABELS = {"RLtools, compiled before": "RLtools, no compiling", "rsl_rl, with ppo's schedules": "rsl_rl, our schedules"}
COLUMNS = 4
BARS = 4


def draw_bars(panel, title, values, number_format, is_more_better):
    """ppo first, and then the peers from the best on."""
    peers = sorted(values.keys() - {"ppo"}, key=values.get, reverse=is_more_better)
    names = ["ppo", *peers]
    labels = [LABELS.get(name, name) for name in names]
    bars = panel.barh(labels, [values[name] for name in names], color=["C0", "0.45", "0.75", "0.75"])
    panel.bar_label(bars, fmt=number_format, padding=3)
    panel.set(xticks=[], xlim=(0, 1.45 * max(values.values())), ylim=(BARS - 0.5, -0.5))
    panel.set_title(TITLES.get(title, title), loc="left", fontsize="medium")
    panel.spines[["top", "right", "bottom"]].set_visible(False)


if __name__ == "__main__":
    rates = {}
    for case, trainers in load("fastest").items():
        rates[case] = {name: median(rounds) for name, rounds in trainers.items() if name != "limit"}
    for task in ("Hopper-v5", "HalfCheetah-v5", "HopperBulletEnv-v0", "AntBulletEnv-v0"):
        trainers = load("speed")[task]
        rates[task] = {
            name: median(one["rate"] for one in trainers[name]) for name in ("ppo", "SBX", "Stable-Baselines3")
        }

    chart = Figure(figsize=(13, 5.6), dpi=100, layout="constrained")
    upper, lower = chart.subfigures(2, 1, height_ratios=(2, 1.15))
    upper.suptitle("Training steps a second with equal settings: longer is better", fontweight="bold")
    for panel, (case, values) in zip(upper.subplots(2, COLUMNS).flat, rates.items(), strict=True):
        draw_bars(panel, case, values, "{:,.0f}", is_more_better=True)
    lower.suptitle(
        "Seconds of the whole process to a score, each with its best settings: shorter is better", fontweight="bold"
    )
    times = load("to_a_score")
    for panel, (case, trainers) in zip(lower.subplots(1, len(times)), times.items(), strict=True):
        seconds = {name: median(run["seconds"] for run in runs) for name, runs in trainers.items()}
        draw_bars(panel, case, seconds, "{:,.1f}", is_more_better=False)
    chart.savefig(ROOT / "docs" / "images" / "speed.png")
