"""The vault: sealed values that commands can use and that no interface returns."""
