"""The dashboard door: local pages over the same operations as every other door."""
