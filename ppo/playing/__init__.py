"""Playing whole episodes with a fixed policy, to score, show or record them."""

from ppo.playing.controller import Controller
from ppo.playing.entrants import Entrant, check_fit
from ppo.playing.episodes import Onlookers, Outcome, play, play_round, scores_by_world
from ppo.playing.player import Player, Turn
from ppo.playing.results import Results, results_in_words, summarise
from ppo.playing.viewing import Viewing
from ppo.playing.watching import watch
from ppo.playing.window import has_display, pacer
