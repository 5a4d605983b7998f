"""A robot's policy on its way to hardware: the whole controller, and its rehearsal. `docs/hardware.md` is the manual.

All that is known of the robot here comes from its controller's document, and from its task's `ppo_stage` hook.

| Files | Job |
|---|---|
| `design`, `tasks` | What a controller is made from, read from the document |
| `controller`, `rules/`, `kinematics` | The controller in Python |
| `c_controller`, `c_tasks`, `c_text`, `c/` | The same controller in C |
| `stage`, `simulation`, `trials`, `measuring` | The robot in MuJoCo, what it is put through, and what that shows |
| `verdict`, `remedies`, `report` | The faults with their remedies, and their printing |
| `rehearsal`, `command` | All the trials in turn, and `ppo rehearse` |
| `brief`, `closing` | A few of the trials, and the lines with which they end a robot's training |
"""
