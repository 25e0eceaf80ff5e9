"""Folders and documents, kept searchable as they change. Signet only ever reads them."""
