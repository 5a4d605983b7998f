"""`ppo export`: write a policy as one self-contained model, and prove it against policy.npz before it is put in place.

| Files | Job |
|---|---|
| `command`, `formats` | The steps of an export, and what it can write |
| `task`, `wrapping`, `controller` | What the task and its wrappers ask of the model, and the file beside it |
| `keras_model`, `keras_files`, `names` | Every format but C |
| `c_source`, `c_header`, `c_running`, `whole_controller` | C |
| `episodes`, `comparing` | The proof |
"""

from ppo.tools.export.command import export
from ppo.tools.export.formats import FORMATS
from ppo.tools.export.keras_files import open_model
