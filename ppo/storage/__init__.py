"""What a run keeps on disk. `docs/run-folder.md` gives the formats."""
