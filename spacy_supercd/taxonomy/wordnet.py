"""WordNet's nouns, read from its database files (wndb(5WN) describes them)."""

from pathlib import Path

from ..errors import SupercdError
from .concepts import Concept

# True of nearly everything, or jargon: no use in a question to a person.
TOO_ABSTRACT = {
    "entity.n.01",
    "physical_entity.n.01",
    "abstraction.n.06",
    "object.n.01",
    "whole.n.02",
    "thing.n.12",
    "matter.n.03",
    "causal_agent.n.01",
    "psychological_feature.n.01",
    "relation.n.01",
    "part.n.01",
    "part.n.03",
    "agent.n.03",
    "unit.n.03",
    "unit.n.05",
    "nutriment.n.01",
    "conveyance.n.03",
    "chordate.n.01",
    "content.n.05",
    "self-propelled_vehicle.n.01",
    "heavier-than-air_craft.n.01",
    "attribute.n.02",
    "fundamental_quantity.n.01",
    "group.n.01",
    "living_thing.n.01",
    "instrumentality.n.03",
}


def read_wordnet(folder: Path) -> dict[str, Concept]:
    """Map each noun sense, as `park.n.02` and as the sense key `park%1:15:00::`, to its concept."""
    index = {fields[0]: fields[-int(fields[2]) :] for fields, _ in _rows(folder / "index.noun")}
    rows = _rows(folder / "data.noun")
    synsets = {fields[0]: fields for fields, _ in rows}

    def sense(lemma: str, offset: str) -> str:
        return f"{lemma}.n.{index[lemma].index(offset) + 1:02}"

    ids = {offset: sense(fields[4].lower(), offset) for offset, fields in synsets.items()}

    def parent(offset: str) -> str | None:
        """The first class above that is worth naming."""
        fields = synsets[offset]
        above = next((fields[i + 1] for i, f in enumerate(fields) if f in ("@", "@i")), None)
        if above and (ids[above] in TOO_ABSTRACT or "@i" in synsets[above]):
            return parent(above)
        return above and ids[above]

    classes = {
        # Examples follow the definition.
        ids[offset]: Concept(
            ids[offset], name.replace("_", " "), parent(offset), gloss.partition(";")[0].strip()
        )
        for (offset, _, _, _, name, *rest), gloss in rows
        if ids[offset] not in TOO_ABSTRACT and "@i" not in rest
    }
    senses = {}
    for offset, fields in synsets.items():
        # An instance, such as Virginia, stands for its class.
        if concept := classes.get((parent(offset) or "") if "@i" in fields else ids[offset]):
            words = fields[4 : 4 + 2 * int(fields[3], 16)]
            for lemma, number in zip(map(str.lower, words[::2]), words[1::2], strict=True):
                senses[sense(lemma, offset)] = concept
                senses[f"{lemma}%1:{fields[1]}:{int(number, 16):02}::"] = concept
    return senses


def _rows(path: Path) -> list[tuple[list[str], str]]:
    """The fields of each line, and its gloss."""
    if not path.exists():
        raise SupercdError(f"{path}: no such file. WordNet 3.0 is Debian's wordnet-base.")
    lines = path.read_text(encoding="utf-8").splitlines()
    parts = (line.partition("|") for line in lines if not line.startswith(" "))
    return [(fields.split(), gloss) for fields, _, gloss in parts]
