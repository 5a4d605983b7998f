"""`ADAPT`: settings that follow what the run sees. All of it is NumPy, and runs once an update.

| File | What follows the task |
|---|---|
| `adapter.py` | Calls the others, and saves and restores them |
| `feedback.py` | Gives the adapter what one update has shown |
| `time_scale.py` | For how many steps an action is held, and how far the returns look ahead |
| `deadline.py` | Whether episodes terminate at a fixed step, so that nothing should be discounted |
| `decisions.py` | Turns a rollout of held actions into one with a step for each choice |
| `noise.py` | The size of the exploration noise |
| `step_size.py` | The actor's learning rate |
| `rarity.py`, `curiosity.py` | The search for a reward that is seldom found |
| `cycles.py` | The schedules of a run that does not know its length |
"""
