"""Observations, actions and action masks: between Gymnasium's spaces and the networks' flat arrays."""

from ppo.spaces.actions import ActionLayout, Head, Part
from ppo.spaces.frames import Spaces, numbers_of
from ppo.spaces.masks import CERTAINTY, MASK_KEY, MaskLayout, masked
from ppo.spaces.nesting import Keys, assembled, is_under, leaves_of, name_of, part_of
from ppo.spaces.observations import Image, ObservationError
from ppo.spaces.stored import modernised, space_from_snapshot, space_snapshot
