"""Draws episodes, runs the kernels over tiles, and writes shards."""
