"""A repository on GitHub: its issues, pull requests and discussions, with their comments."""
