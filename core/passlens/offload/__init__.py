"""Decides which nodes a target device takes, and cuts the graph into partitions.

A dialect describes a state as a `Survey`. A `Target` assesses it. A `Placement` is that assessment under a `WhatIf`.
This package exports nothing itself: opening a file imports it, and must not pay for the rest.
"""
