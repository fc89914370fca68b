"""Frames, bands, and the layout of their features."""
