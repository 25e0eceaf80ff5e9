"""Whose memory it is and where it belongs: agents and projects."""
