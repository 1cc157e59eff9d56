"""Annotation rounds on disk, and the annotators that fill them."""
