"""Observations, actions and action masks: between Gymnasium's spaces and the networks' flat arrays."""

from ppo.spaces.actions import Head, Part
from ppo.spaces.frames import Spaces, describe, numbers_of, rebuild
from ppo.spaces.masks import CERTAINTY, KEY, MaskLayout, masked
from ppo.spaces.nesting import Keys, assembled, leaves_of, part_of
from ppo.spaces.observations import Image, ObservationError
