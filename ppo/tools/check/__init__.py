"""`ppo check`: `survey` plays the environment, `findings` judges what it saw, and `report` prints both."""

from ppo.tools.check.report import check
