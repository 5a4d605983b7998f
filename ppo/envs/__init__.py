"""Finding environments, adapting them to Gymnasium's API, and stepping them in batches."""

from ppo.envs.lookup import look_up_callable
from ppo.envs.source import Env, EnvSource, as_bad_input, time_limit_of
