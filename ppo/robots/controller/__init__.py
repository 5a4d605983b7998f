"""What a controller on the real robot needs, beside the network, to run a policy."""

from ppo.robots.controller.document import ObservedTerm, TaskPart, controller_document
