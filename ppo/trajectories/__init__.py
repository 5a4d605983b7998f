"""Recorded episodes, as sharded TFRecord files in the RLDS convention. `docs/collecting.md` gives the format."""
