"""What a dialect offers for checking that passes keep a graph's results."""


class Verifier:
    """Runs states of a trace, and compares what they compute."""
