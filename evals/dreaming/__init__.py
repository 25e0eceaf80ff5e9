"""How well Signet dreams, and what that costs."""
