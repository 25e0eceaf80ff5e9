"""The command-line client. Commands turn flags into arguments, and answers into output."""
