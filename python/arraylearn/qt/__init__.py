"""Blocks for the Qt GUI. They are apart so that headless flowgraphs never import Qt."""

from .signal_view import signal_view

__all__ = ["signal_view"]
