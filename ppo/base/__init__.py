"""What every other folder may use: errors, array types, seeds, signals and child processes."""

from ppo.base.arrays import PIECE_BYTES, Array, Snapshot, Tensor
from ppo.base.commands import command, remedy, resume_command
from ppo.base.episodes import Episode, success_rate
from ppo.base.errors import InputError, ReturnError, RunError, did_you_mean
from ppo.base.extras import check_bullet, check_installed, require
from ppo.base.interrupts import Interrupts
from ppo.base.native_output import STDERR, STDOUT, redirected, silenced
from ppo.base.seeds import Stream, derive, generator
from ppo.base.user_code import InFile, Location, accepts, existing, expanded, find_file, import_file, loaded
