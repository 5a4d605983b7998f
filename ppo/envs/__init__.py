"""Finding, making and stepping environments. The rest of ppo imports from this module alone.

An `EnvSource` is the recipe for a task's environments. `probe` makes one and returns the `Facts` about it. All stepping
goes through a `Batch`, whatever the kind of environment: `Batching.make` gives training's, and `open_batch` the one
that whole episodes are played on.
"""

from ppo.envs.adapting.attributes import Change
from ppo.envs.adapting.columns import Infos, blown_up_rows, info_of_row, successes_in, without_rows
from ppo.envs.batching import Batching
from ppo.envs.blaming import RowError, as_bad_input, blame
from ppo.envs.checking.normalisers import normaliser_in
from ppo.envs.checking.outside_checks import gymnasium_says, own_check
from ppo.envs.checking.probing import Facts, action_space_of, contract_of, probe
from ppo.envs.checking.repeating import Repeatability, can_be_resumed, repeatability_of
from ppo.envs.checking.sharing import UncheckedError, find_sharing
from ppo.envs.checking.staging import own_stage
from ppo.envs.checking.watching import watching_actions
from ppo.envs.files.task_files import SECRET_NAME, task_files
from ppo.envs.finding.lookup import look_up_callable
from ppo.envs.finding.registries import versions
from ppo.envs.finding.stock import is_stock_id
from ppo.envs.making.apart import apart, seed_globals, without_own_classes
from ppo.envs.making.in_process import add_asset_folders
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.envs.stepping.info_names import flat_name, is_named, label_of, spelled_name
from ppo.envs.stepping.info_numbers import InfoSums
from ppo.envs.stepping.opening import open_batch
from ppo.envs.stepping.real_batch import RealBatch, Seen
