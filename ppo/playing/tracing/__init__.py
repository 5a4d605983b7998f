"""A trace: every step of some episodes, in the task's own units and names.

`columns` names a step's numbers, `trace` records them, `table` writes them as CSV, `picture` draws them, and
`saving` does both.
"""

from ppo.playing.tracing.saving import save_traces
from ppo.playing.tracing.table import check_trace_path
from ppo.playing.tracing.trace import Trace
