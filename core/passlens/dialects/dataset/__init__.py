"""MindSpore dataset pipelines."""
