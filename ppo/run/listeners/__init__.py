"""What happens after each iteration. To add something, write a `Listener` and list it here."""

from ppo.run.listeners.endings import Endings
from ppo.run.listeners.evaluations import Evaluations
from ppo.run.listeners.levels import Levels
from ppo.run.listeners.listener import Record
from ppo.run.listeners.logs import COLUMNS, Logs
from ppo.run.listeners.plots import Plots
from ppo.run.listeners.progress import Progress
from ppo.run.listeners.saves import Saves
from ppo.run.listeners.signs import Signs
from ppo.run.listeners.task_logs import TaskLogs
from ppo.run.listeners.trackers import Trackers

# In the order in which they are told. Whatever changes the run or its logs comes before `Saves`, and whatever
# only shows it comes after, so that it cannot hold up a save.
LISTENERS = (Evaluations, Logs, TaskLogs, Levels, Signs, Saves, Endings, Plots, Progress, Trackers)
