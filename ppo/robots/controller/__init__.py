"""What a controller on the real robot needs, beside the network, and the world in which it is rehearsed."""

from ppo.robots.controller.document import Entries, ObservedTerm, TaskPart, controller_document
