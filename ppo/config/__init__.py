"""From a params file or dict to one validated, frozen `Config`.

| Step | Files |
|---|---|
| Read a file, or `--set` | `files`, `yaml_text`, `trees`, `spelling` |
| Say what each key is | `keys`, in the terms of `key` |
| Check a key's name | `names`, with other trainers' names in `foreign` |
| Check a key's value | `values`, `limits`, `schedule`, `curriculum` |
| Make layers, and merge them | `given`, `defaults`, `task_facts`, `old_records`, `layers`, `entries` |
| Work out the rest, and warn | `resolving`, `arithmetic`, `adapting`, `notes` |
| Hold the result | `config` |
| Describe the keys to users | `manual` |
"""

from ppo.config.config import Config, Rates
from ppo.config.curriculum import Levels
from ppo.config.key import Is
from ppo.config.keys import FROM_PYTHON, KEYS, fields_that
from ppo.config.names import FORMAT_VERSION, by_field, key_of
from ppo.config.schedule import Schedule
