"""Operations for a person who is looking through the store, rather than searching it."""
