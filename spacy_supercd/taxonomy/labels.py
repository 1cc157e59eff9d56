"""Which concept each label of a source corpus stands for."""

import json
from collections.abc import Iterable, Mapping

from ..errors import SupercdError
from ..util import RESOURCES
from .concepts import Concept


def label_concepts(
    labels: Iterable[str], label_map: str | None, senses: Mapping[str, Concept]
) -> dict[str, Concept]:
    """Join labels to WordNet's `senses`. A label that a map leaves out has no concept.

    Args:
        labels: The labels of a corpus.
        label_map: One of the maps in `resources/taxonomy`; "wordnet" if the labels are senses
            already; None to make each label a concept of its own.
        senses: What `read_wordnet` returns.
    """
    if label_map is None:
        return {label: Concept(label, label.lower().replace("_", " ")) for label in labels}
    if label_map == "wordnet":
        return {label: senses[label] for label in labels if label in senses}
    maps = {path.stem: path for path in (RESOURCES / "taxonomy").glob("*.json")}
    if label_map not in maps:
        raise SupercdError(f"concepts = {label_map!r} is none of {['wordnet', *sorted(maps)]}")
    names = json.loads(maps[label_map].read_bytes())
    return {label: senses[names[label]] for label in labels if label in names}
