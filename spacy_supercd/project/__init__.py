"""The loop over a project folder."""
