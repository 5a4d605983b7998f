"""One run. `planning/` settles what it is to be; the rest is the run as it trains.

| Object | Is | Lives as long as |
|---|---|---|
| `Plan` | The params, the task and its spaces. It is frozen | The agent |
| `Run` | What training changes: the learner, the counters, the episodes and the curriculum | The agent |
| `Listeners` | What follows each iteration: evaluations, logs, saves, plots. Each has its own state | The agent |
| `Home` | The run's folder, if it has one | The agent |
| `Session` | The collector, the open files and the handling of interrupts | One call of `train` |
"""
