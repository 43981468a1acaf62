"""Turns states of a graph into scenes of plain shapes and text."""
