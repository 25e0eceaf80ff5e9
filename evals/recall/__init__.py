"""How well Signet recalls, measured through its public doors."""
