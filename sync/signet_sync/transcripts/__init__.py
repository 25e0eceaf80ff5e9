"""Transcript readers: each turns one harness's own files into the same stream of turns."""

from signet_sync.transcripts.formats import HARNESSES, read_transcript
from signet_sync.transcripts.turns import Batch, Cursor, Item, Result, Thread, Turn

__all__ = ["HARNESSES", "Batch", "Cursor", "Item", "Result", "Thread", "Turn", "read_transcript"]
