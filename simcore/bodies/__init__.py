"""Shapes as facets with their neighbours."""
