"""MindSpore ANF."""
