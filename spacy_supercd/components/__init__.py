"""The two spaCy components and their factories."""
