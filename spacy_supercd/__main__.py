"""`python -m spacy_supercd` is `supercd`, for when its script is not on the PATH."""

from .cli import main

main()
