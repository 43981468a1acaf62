"""Decides which nodes a target device takes, and cuts the graph into partitions."""
