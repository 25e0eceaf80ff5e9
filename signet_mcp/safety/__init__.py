"""The guards on text: credentials, instruction-shaped content and forgotten wording."""
