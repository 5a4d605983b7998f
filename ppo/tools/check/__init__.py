"""`ppo check`: play an environment at random, and report what would spoil training.

| Files | Job |
|---|---|
| `command` | Runs the checks in order, each in a child process where it may crash |
| `survey`, `speed` | Play the environment, to see what it does and how fast |
| `findings` | Judges what the survey saw |
| `report`, `picture` | Print the results, and save the picture that an environment's own check gives |
"""

from ppo.tools.check.command import check
