"""Write what a pipeline found, a shard at a time, so that it joins back to the user's documents."""

import csv
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import srsly
from spacy.tokens import Doc, DocBin

from ..errors import SupercdError
from .records import Place, char_spans

CSV_COLUMNS = ("id", "start", "end", "label", "text", "score")
MAX_DOCBIN = 40_000_000  # characters; the format has 4 GB for all its tokens


class Format(NamedTuple):
    """`encode` takes a shard's Docs and whether to give nested spans. `join` writes all shards."""

    encode: Callable[[Sequence[Doc], bool], bytes]
    join: Callable[[Iterable[bytes], IO[bytes]], None]

    @classmethod
    def of(cls, path: Path) -> "Format":
        """The ending chooses."""
        match path.suffix.lower():
            case ".jsonl":
                return cls(_to_jsonl, _join_lines)
            case ".csv":
                return cls(_to_csv, _join_table)
            case ".spacy":
                return cls(_to_docbin, _join_docbins)
        raise SupercdError(f"{path}: the name must end in .jsonl, .csv or .spacy")


def _spans(doc: Doc, nested: bool) -> Iterator[dict[str, Any]]:
    """An entity from a component that gives no scores has none."""
    scores = {
        span: round(float(score), 4)
        for group in doc.spans.values()
        for span, score in zip(char_spans(group), group.attrs.get("scores", []), strict=False)
    }
    text = doc.text
    for span in sorted({*char_spans(doc.ents), *(scores if nested else ())}):
        yield vars(span) | {"text": text[span.start : span.end], "score": scores.get(span)}


def _place(doc: Doc) -> Place:
    return Place(**next(iter(doc.user_data["places"]), {"id": ""}))


def _to_jsonl(docs: Sequence[Doc], nested: bool) -> bytes:
    rows = (
        {"id": place.id, "offset": place.start, "text": doc.text, "spans": [*_spans(doc, nested)]}
        for doc, place in zip(docs, map(_place, docs), strict=True)
    )
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _to_csv(docs: Sequence[Doc], nested: bool) -> bytes:
    writer = csv.DictWriter(table := io.StringIO(), CSV_COLUMNS)
    for doc, place in zip(docs, map(_place, docs), strict=True):
        for span in [*_spans(doc, nested)] or [{}]:  # a text with no entity has a row too
            offsets = {key: place.start + span[key] for key in ("start", "end") if span}
            row = span | offsets | {"id": place.id}
            writer.writerow({key: _no_formula(cell) for key, cell in row.items()})
    return table.getvalue().encode()


def _no_formula(cell: object) -> object:
    """A spreadsheet would run it, unless it is a number."""
    runs = isinstance(cell, str) and re.match(r"\s*[=+\-@](?![\d.]+\Z)|[\t\r]", cell)
    return f"'{cell}" if runs else cell


def _to_docbin(docs: Sequence[Doc], nested: bool) -> bytes:
    return DocBin(store_user_data=True, docs=docs).to_bytes()


def _join_lines(shards: Iterable[bytes], file: IO[bytes]) -> None:
    file.writelines(shards)


def _join_table(shards: Iterable[bytes], file: IO[bytes]) -> None:
    file.write(f"{','.join(CSV_COLUMNS)}\r\n".encode("utf-8-sig"))  # Excel needs the mark
    file.writelines(shards)


def _join_docbins(shards: Iterable[bytes], file: IO[bytes]) -> None:
    """`DocBin.merge` would hold them all in memory. Here, each field grows on disk."""
    fields, packer = _fields(_to_docbin([], False)), zlib.compressobj()
    sizes = {key: 0 for key in fields if key not in ("version", "attrs")}
    with ExitStack() as stack:
        spools = {
            key: stack.enter_context(TemporaryFile(dir=Path(file.name).parent)) for key in sizes
        }
        for shard in map(_fields, shards):
            for key, spool in spools.items():
                sizes[key] += len(value := shard[key])
                spool.writelines(
                    [value] if isinstance(value, bytes) else map(srsly.msgpack_dumps, value)
                )
        # MessagePack's 32-bit headers: 0xDF starts a map, 0xC6 bytes and 0xDD a list.
        file.write(packer.compress(b"\xdf" + len(fields).to_bytes(4)))
        for key, value in fields.items():
            file.write(packer.compress(srsly.msgpack_dumps(key)))
            if key not in spools:
                file.write(packer.compress(srsly.msgpack_dumps(value)))
                continue
            kind = b"\xc6" if isinstance(value, bytes) else b"\xdd"
            file.write(packer.compress(kind + sizes[key].to_bytes(4)))
            spools[key].seek(0)
            while block := spools[key].read(2**20):
                file.write(packer.compress(block))
    file.write(packer.flush())


def _fields(docbin: bytes) -> Any:
    return srsly.msgpack_loads(zlib.decompress(docbin))
