"""`ppo search`: look for better params with Optuna, in a study that survives a kill.

`command` runs the search, `ranges` says what may be tried, `study` stores what was, and `trial` tries one choice.
"""

from ppo.tools.search.command import search
