"""Paints sheets as PNG, SVG and PDF, and writes the report."""
