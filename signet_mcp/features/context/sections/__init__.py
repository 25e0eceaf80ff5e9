"""The sections of context, a file each. `order.py` says which go where."""
