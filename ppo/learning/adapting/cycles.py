"""A run that is to stop at `SCORE_THRESHOLD`, with a huge budget, does not know how long it is.

Schedules over the whole budget would never fall. So they run in cycles, each as long as all the earlier ones together,
as with warm restarts (Loshchilov and Hutter 2016, arXiv 1608.03983). The policy is refined at the end of each.
"""

HUGE_BUDGET = 10_000_000
"""A budget above this is taken as a mere limit, and not as the run's length."""
FIRST_CYCLE_ITERATIONS = 32


def progress_in_cycle(steps: int, first_cycle: int, last_step: float) -> float:
    """How far through its cycle a run is after these steps, from 0 to 1. The last cycle ends at `last_step`."""
    start = 0
    end = first_cycle
    while end <= steps and end < last_step:
        start = end
        end *= 2
    return min((steps - start) / (min(end, last_step) - start), 1.0)
