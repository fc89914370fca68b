"""The bases of the Python blocks. What works round GNU Radio's scheduler is here, and only here."""

from ..arraylearn_python import items_left, reserve_output
from . import lifetimes
from .frame_sink import frame_sink
from .guarded_block import WORK_DONE, Items, guarded_block
from .hier_block import hier_block
from .message_sink import deliver_last_messages, message_sink

__all__ = [
    "WORK_DONE",
    "Items",
    "deliver_last_messages",
    "frame_sink",
    "guarded_block",
    "hier_block",
    "items_left",
    "lifetimes",
    "message_sink",
    "reserve_output",
]
