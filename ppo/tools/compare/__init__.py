"""`ppo compare`: compare groups of runs that differ only by seed.

`groups` reads the runs, `summary` works out each group's figures, and `table` and `bands` show them.
"""

from ppo.tools.compare.bands import draw_bands
from ppo.tools.compare.groups import read_groups
from ppo.tools.compare.summary import summarise
from ppo.tools.compare.table import comparison_table
