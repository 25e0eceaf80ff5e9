"""Belief: a graph of claims, each of which can show the words that it rests on."""
