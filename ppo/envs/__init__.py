"""Finding environments, adapting them to Gymnasium's API, and stepping them in batches."""

from ppo.envs.adapter import Env, time_limit_of
from ppo.envs.attributes import Change
from ppo.envs.blaming import as_bad_input, blame
from ppo.envs.lookup import look_up_callable
from ppo.envs.probing import Facts, contract_of, probe
from ppo.envs.source import EnvSource
from ppo.envs.task_files import task_files
