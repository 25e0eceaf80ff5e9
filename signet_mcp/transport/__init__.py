"""Reaching the leader from any process: its address, the frames, and starting or stopping it."""
