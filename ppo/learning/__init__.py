"""The update: from a rollout to better weights.

`Update` is one iteration's work, and `Learner` holds what lasts from one iteration to the next. These are its parts:

| File | Job |
|---|---|
| `building.py`, `devices.py` | Making the two networks, and choosing where they run |
| `shapes.py`, `minibatches.py`, `compiling.py` | XLA: the fixed sizes, tensors of those sizes, and compiled loops |
| `epochs.py` | Shuffling the samples |
| `optimiser.py`, `steps.py`, `adam.py` | Gradient steps on the losses of `ppo.losses` |
| `values.py` | The critic's values of many states |
| `normalisers.py`, `input_units.py` | Running statistics, and the normalisation of observations by them |
| `popart.py`, `value_units.py` | The scale and the offset of the critic's values |
| `off_policy.py`, `reuse.py` | Learning from steps that an older policy took |
| `variety.py`, `searching.py` | The stage before any reward has differed |
| `adapting/` | The settings that follow what the run sees |
| `divergence.py` | Noticing an update that left NaN or infinity |
"""
