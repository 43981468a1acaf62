"""The front ends: the window, the exports and the command line."""
