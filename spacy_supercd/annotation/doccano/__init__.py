"""Doccano as an annotator: its API, our project in it, and a server on this machine."""
