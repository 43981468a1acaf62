"""oneDNN Graph."""
