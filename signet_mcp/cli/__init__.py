"""The command-line door. Commands turn flags into arguments, and answers into output."""
