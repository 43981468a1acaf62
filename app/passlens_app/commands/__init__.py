"""One module for each subcommand. It has a click `command`, which returns the exit status."""
