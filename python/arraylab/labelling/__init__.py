"""Editing a recording's annotations. Only `qt` needs a display."""
