"""Bringing params and trained models over from Stable-Baselines3.

| Files | Job |
|---|---|
| `zoo`, `zoo_files`, `zoo_tasks` | `ppo convert`: from a file of the RL Zoo to params |
| `models`, `weights`, `normalising`, `tasks`, `supported` | `ppo.from_sb3`: from a loaded model to a run's folder |
| `settings`, `network_settings`, `task_settings`, `translation`, `python_text` | Their settings as our params |
"""
