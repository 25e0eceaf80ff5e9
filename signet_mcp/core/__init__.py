"""The rules that every feature goes through: intake, visibility, tombstones and projects."""
