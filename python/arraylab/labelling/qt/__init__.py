"""The labelling window."""

import PyQt5.QtWidgets  # noqa: F401  First, so that pyqtgraph picks GNU Radio's binding.
