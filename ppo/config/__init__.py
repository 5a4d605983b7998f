"""From a params file or dict to one validated, frozen `Config`."""

from ppo.config.curriculum import Levels
from ppo.config.key import Is
from ppo.config.keys import FORMAT_VERSION, FROM_PYTHON, KEYS, Config, Rates, by_field, fields_that, key_of
from ppo.config.schedule import Schedule
