"""Reading users' files, and aligning their spans to tokens."""
