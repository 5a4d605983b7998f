"""The networks' layers. Each class holds all the forms of one layer, which `layer.py` lists. `order.py` stacks them."""

from ppo.policy.layers.body import Body
from ppo.policy.layers.encoder import Encoder
from ppo.policy.layers.layer import KINDS, Context, Layer, joined
from ppo.policy.layers.order import OBSERVATION_LIMIT, lay_out
from ppo.policy.layers.plain import Activation, Dense, LayerNorm, Standardise
from ppo.policy.layers.recurrent import Recurrent, memory_size
