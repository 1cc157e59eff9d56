"""Choosing what to annotate: the pool, its index, the queries and the selection."""
