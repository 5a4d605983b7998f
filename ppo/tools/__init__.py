"""The work of each command other than a plain `train`."""
