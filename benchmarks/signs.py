"""Which warnings real runs set off: the shipped params, which should get none, and runs built to deserve one.

python -m benchmarks.signs [NAME...]
"""

import sys
from contextlib import closing

from benchmarks.measuring import ROOT, load, save
from ppo.base.processes import Process, side_by_side

CARTPOLE = {"ENV_ID": "CartPole-v1", "TOTAL_STEPS": 60_000}
PENDULUM = {"ENV_ID": "Pendulum-v1", "TOTAL_STEPS": 60_000}
TOYS = ROOT / "tests" / "shaping_toys.py"
DESERVING = {
    "large_updates": CARTPOLE | {"ACTOR_LR": 0.3},
    "much_clipping": {"ENV_ID": "HalfCheetah-v5", "TOTAL_STEPS": 30_000, "CLIP": 0.02, "ACTOR_LR": 3e-3},
    "small_updates": CARTPOLE | {"ACTOR_LR": 1e-7},
    "lost_exploration": PENDULUM | {"LOG_STD": [-5, -5], "ACTOR_LR": 1e-6},
    "growing_critic_loss": PENDULUM | {"CRITIC_LR": 300},
    "blind_critic": {"ENV_ID": f"{TOYS}:Lottery", "TOTAL_STEPS": 60_000},
    "collapse": CARTPOLE | {"TOTAL_STEPS": 120_000, "ACTOR_LR": {"start": 1e-3, "end": 1, "start_step": 60_000}},
    "more_falls": {"ENV_ID": f"{TOYS}:Sprinter", "TOTAL_STEPS": 120_000, "ACTOR_LR": 1e-3, "LOG_STD": [-1, -1]}
    | {"GAMMA": [0.99, 0.0, 50_000, 60_000]},
    "standing_still": {"ENV_ID": f"{TOYS}:Stander", "TOTAL_STEPS": 100_000},
}
SHIPPED = {path.stem: path for path in sorted((ROOT / "configs").glob("*.json"))}


def warnings_of(name):
    from ppo import Agent
    from ppo.run.planning import make_plan

    changes = {"SEED": 101, "NUM_WORKERS": 0, "EVAL_EVERY": 0} if name != "cartpole-impala" else {"SEED": 101}
    agent = Agent(make_plan((DESERVING | SHIPPED)[name], changes=changes), train_history_path=False, quiet=True)
    agent.train()
    return name, {"steps": agent.statistics["steps"], "warnings": agent.get_state()["warned"]}


if __name__ == "__main__":
    with closing(side_by_side(lambda _: Process(lambda: warnings_of), sys.argv[1:] or DESERVING | SHIPPED, 2)) as runs:
        for run in runs:
            print(result := run.result(), flush=True)
            save("signs", load("signs") | dict([result]))
