"""Playing whole episodes with a fixed policy, to score, show or record them."""

from ppo.playing.episodes import Results, describe, play, summarise
from ppo.playing.player import Controller, Player, Turn
from ppo.playing.watching import Viewing, check_fit, watch
from ppo.playing.window import has_display, pacer
