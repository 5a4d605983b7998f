"""Vectors, rotations and the outlines of shapes. Nothing here knows of a robot."""
