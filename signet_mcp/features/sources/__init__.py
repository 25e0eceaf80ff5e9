"""Documents, commits and services, kept searchable as they change. Signet only ever reads them."""
