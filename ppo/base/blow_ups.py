"""What becomes of a simulation that blows up: how a task reports it, and where MuJoCo may write of it."""

import sys

BLEW_UP = "blew_up"
"""The `info` key that is true in a step in which the simulation blew up. That step ends its episode, and the trainer
leaves it out of every statistic and update."""
DEFAULT_LOG = "MUJOCO_LOG.TXT"
"""The file that MuJoCo writes its warnings to, unless it is given another."""


def keep_mujoco_log_off_disk() -> None:
    """Stop MuJoCo, if it is loaded, from writing its warnings into the working folder. It still prints them.

    A log file that the user has named stays.
    """
    mujoco = sys.modules.get("mujoco")
    if mujoco is None or not hasattr(mujoco, "MjLogConfig"):  # Older versions have no such setting.
        return
    config = mujoco.MjLogConfig.get()
    if config.logfile == DEFAULT_LOG:
        config.logto_file = False
        config.set()
