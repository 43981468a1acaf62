"""What a dialect offers for offload checks."""


class Offloading:
    """The dialect's built-in targets, and how a user's target reads its nodes."""
