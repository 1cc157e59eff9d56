"""Raw text cut into sentences, deduplicated and encoded once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

import numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.records import Place, text_key
from ..corpus.units import Unit, cut_units
from ..errors import SupercdError
from ..models.transformer import batch_by_length
from ..util import digest, progress, write_atomically
from .mentions import MentionEncoder, Mentions

SHARD_CHARACTERS = 32_000
LISTING = "pool.json"


@dataclass(frozen=True)
class Sentence:
    """A sentence, or another unit of annotation, and where it first occurs."""

    text: str
    index: int  # the position of its text in the pool
    start: int  # its first character there
    places: list[Place] = field(compare=False)  # in Docs that say where they are from


class Listing(BaseModel):
    """What a pool on disk holds, and which starter and tokenizer encoded it."""

    format: Literal[1] = 1
    fingerprint: str
    sentences: list[Sentence]


@dataclass(frozen=True)
class Pool:
    """The sentences to choose from and their mentions. It holds no annotation."""

    sentences: list[Sentence]
    mentions: Mentions

    def words(self, row: int) -> str:
        """The text of a mention."""
        start, end = self.mentions.offsets[row]
        return self.sentences[self.mentions.texts[row]].text[start:end]

    @classmethod
    def build(
        cls,
        texts: Iterable[str | Doc],
        nlp: Language,
        encoder: MentionEncoder,
        folder: Path | None = None,
        unit: Unit = "sentence",
    ) -> "Pool":
        """Encode texts. With a folder, keep them there and encode only what it does not have."""
        sentences = _cut(texts, nlp, unit)
        fingerprint = _fingerprint(nlp, encoder) if folder else ""
        shards = _read_shards(folder, fingerprint) if folder else []
        encoded = {each for shard in shards for each in shard.ids.tolist()}
        new = [sentence.text for sentence in sentences if _id(sentence.text) not in encoded]
        batches = batch_by_length([len(text) for text in new], SHARD_CHARACTERS)
        for batch in progress([[new[i] for i in sorted(each)] for each in batches], "Indexing"):
            shards.append(shard := Shard.encode(batch, nlp, encoder))
            if folder:
                name = f"shard-{fingerprint}-{digest(shard.ids.tobytes())}.safetensors"
                write_atomically(folder / name, save({"ids": shard.ids, **vars(shard.mentions)}))
        if folder:
            listing = Listing(fingerprint=fingerprint, sentences=sentences)
            write_atomically(folder / LISTING, listing.model_dump_json())
            for path in folder.glob("shard-*.safetensors"):
                if fingerprint not in path.name:
                    path.unlink()
        return cls._assemble(sentences, shards, encoder)

    @classmethod
    def open(cls, folder: Path, nlp: Language, encoder: MentionEncoder) -> "Pool":
        """Read what `build` left in a folder."""
        try:
            listing = Listing.model_validate_json((folder / LISTING).read_bytes())
        except (OSError, ValidationError):
            raise SupercdError(
                f"{folder}: not an indexed pool. Index your texts, or pass a list of them."
            ) from None
        if listing.fingerprint != _fingerprint(nlp, encoder):
            raise SupercdError(f"{folder}: made with another starter or tokenizer. Index again.")
        return cls._assemble(listing.sentences, _read_shards(folder, listing.fingerprint), encoder)

    @classmethod
    def _assemble(
        cls, sentences: list[Sentence], shards: list["Shard"], encoder: MentionEncoder
    ) -> "Pool":
        """Number the shards' mentions by sentence, and drop those whose sentence is gone."""
        waiting = {_id(sentence.text): number for number, sentence in enumerate(sentences)}
        tables = [encoder.no_mentions()]
        for shard in shards:
            numbers = numpy.array([waiting.pop(each, -1) for each in shard.ids.tolist()])
            table = replace(shard.mentions, texts=numbers[shard.mentions.texts])
            tables.append(table[table.texts >= 0])
        if waiting:
            raise SupercdError("Some of the pool's shards are missing. Index again.")
        mentions = Mentions.join(tables)
        return cls(sentences, mentions[mentions.texts.argsort(kind="stable")])


@dataclass(frozen=True)
class Shard:
    """Some sentences, known by their content, and their mentions."""

    ids: numpy.ndarray
    mentions: Mentions

    @classmethod
    def encode(cls, texts: Sequence[str], nlp: Language, encoder: MentionEncoder) -> "Shard":
        """Run the starter over sentences."""
        ids = numpy.array([_id(text) for text in texts], dtype="int64")
        return cls(ids, encoder.encode([nlp.make_doc(text) for text in texts]))


def _cut(texts: Iterable[str | Doc], nlp: Language, unit: Unit) -> list[Sentence]:
    if unit not in get_args(Unit):
        raise SupercdError(f"unit must be one of {get_args(Unit)}, not {unit!r}")
    unique: dict[str, Sentence] = {}
    for index, text in enumerate(progress(texts, "Reading")):
        doc = text if isinstance(text, Doc) else nlp.make_doc(text)
        places = [Place(**place) for place in doc.user_data.get("places", [])]
        for span in cut_units(doc, unit):
            stripped = span.text.strip()  # a given token may start or end with a space
            start = span.start_char + span.text.index(stripped)
            first = unique.setdefault(text_key(stripped), Sentence(stripped, index, start, []))
            is_same = stripped == first.text
            first.places.extend(Place(p.id, p.start + start, p.exact and is_same) for p in places)
    return list(unique.values())


def _read_shards(folder: Path, fingerprint: str) -> list[Shard]:
    shards = []
    for path in sorted(folder.glob(f"shard-{fingerprint}-*.safetensors")):
        try:
            columns = load_file(path)
        except SafetensorError:
            raise SupercdError(f"{path}: damaged. Delete it, and index again.") from None
        shards.append(Shard(columns.pop("ids"), Mentions(**columns)))
    return shards


def _id(text: str) -> int:
    return int(digest(text)[:15], 16)


def _fingerprint(nlp: Language, encoder: MentionEncoder) -> str:
    rules = nlp.tokenizer.to_bytes(exclude=["vocab"])  # type: ignore[union-attr]
    return digest(
        f"{encoder.fingerprint} {nlp.lang} {nlp.config['nlp']['tokenizer']} {digest(rules)}"
    )
