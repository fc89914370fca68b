"""Finding signals: the engine's Python side, and how its rows are scored."""
