"""The stages that strip and flag, which share one parse of each body."""
