"""What waits for a person to approve or reject it."""
