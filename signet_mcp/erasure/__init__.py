"""Erasing wording from every file that Signet keeps.

A running leader only writes an order and steps down. The next one carries the order out before it
opens the store, so no cache outlives an erasure, and one that a crash cut short is finished.
"""
