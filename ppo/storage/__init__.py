"""What a run keeps on disk. `docs/run-folder.md` gives the formats."""

from ppo.storage.archive import DamagedError, load_archive
from ppo.storage.atomic import PARTIAL, holds_anything, move, replacing, sync, write_whole
from ppo.storage.history import RECENT_EPISODES, History
from ppo.storage.locking import claim, is_locked, lock, refuse_if_taken
from ppo.storage.log_reader import read_log, read_whole_log
from ppo.storage.run_folder import RunFolder, load_policy
from ppo.storage.series import Series, Table
