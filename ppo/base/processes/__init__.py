"""Child processes. Workers, `--seeds`, `ppo search` and `ppo collect` all use this one kind.

A child is a new interpreter, so it loads neither TensorFlow nor the user's script unless its work needs them. It builds
one object, and calls that object's methods as the parent asks. It ends when its parent does, even after `kill -9`.

| File          | Holds |
|---------------|-------|
| `messages.py` | what the two sides send each other |
| `parent.py`   | `Process`, the parent's handle on one child |
| `child.py`    | the program that a child runs |
| `parallel.py` | `side_by_side`, which shares many items of work among a few children |
"""

from ppo.base.processes.child import heartbeat
from ppo.base.processes.messages import CrashError, Deliver, HangError, Reply, pack
from ppo.base.processes.parallel import side_by_side
from ppo.base.processes.parent import GRACE_SECONDS, START_SECONDS, Process, started, stop_all
