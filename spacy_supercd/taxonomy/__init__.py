"""The concepts that mentions are described with, and their subclass edges."""
