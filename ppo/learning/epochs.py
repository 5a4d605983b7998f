"""Which samples each epoch of an update takes, and in what order."""

import math

import numpy as np

from ppo.base import Array


class Epochs:
    """Deals out an update's samples like a shuffled deck: none comes again until all the others have come.

    Without reused rollouts, each epoch is the whole deck. With them, the epochs share it out.
    """

    def __init__(self, sequences: Array, least_size: int, planned: int, shuffler: np.random.Generator) -> None:
        """`sequences` holds [S, length] indices of samples. Each row stays whole, as a recurrent network needs.

        An epoch has `least_size` sequences, or more if the `planned` number of epochs would else leave some unused.

        S is the number of sequences. A sequence is one environment's consecutive steps, with -1 where there is no
        sample.
        """
        self._sequences = sequences
        self._size = max(least_size, math.ceil(len(sequences) / planned))
        self._shuffler = shuffler
        self._deck = np.zeros(0, int)
        """The rows of `sequences` that are still to be dealt, in order."""
        self.drawn = 0
        """How many epochs have been drawn."""

    def draw(self) -> Array:
        """The indices of the next epoch's samples, [N], one sequence after another."""
        if len(self._deck) < self._size:
            fresh_deck = self._shuffler.permutation(len(self._sequences))
            self._deck = np.concatenate([self._deck, fresh_deck])
        rows = self._deck[: self._size]
        self._deck = self._deck[self._size :]
        self.drawn += 1
        return self._sequences[rows].ravel()
