"""First run, connecting harnesses and `doctor`, all in the caller's process."""
