"""Run a pipeline over files of any size, in constant memory."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from spacy.language import Language

from ..corpus.alignment import make_doc
from ..corpus.files import find_files
from ..corpus.predictions import MAX_DOCBIN, Format
from ..corpus.readers import read_raw
from ..corpus.records import Record
from ..corpus.tables import Columns
from ..errors import SupercdError
from ..shards import cut_shards, run_shards
from ..util import count, progress, replacing
from .folder import Project
from .pipelines import load_pipeline

BY_LINE = "A row with no id is known by its file and line. --id-column names a column of ids."


def predict_in(
    project: Project, texts: Path, output: Path, model: str | None = None, *, nested: bool
) -> str:
    """With the project's settings, and by default its pipeline."""
    project.check_output(output)
    if model:
        nlp = load_pipeline(model)
    else:
        with project.locked():  # only while loading, as a `train` replaces the folder
            nlp = project.models.load()
    setting, ray = project.settings.texts, project.settings.ray
    paths = project.paths(setting) if texts == Path(setting) else [texts]
    return predict(nlp, paths, output, project.columns, nested=nested, ray=ray)


def predict(
    nlp: Language,
    texts: list[Path],
    output: Path,
    columns: Columns,
    *,
    nested: bool,
    ray: str | None,
) -> str:
    """Write a result for every text, in order, or else nothing."""
    kind, is_docbin = Format.of(output), output.suffix.lower() == ".spacy"
    if any(output.resolve().is_relative_to(path.resolve()) for path in texts):
        raise SupercdError(f"{output}: that is among the texts to read. Write somewhere else.")
    total, remarks = _check(nlp, _read(texts, columns), is_docbin)
    records = progress(_read(texts, columns), "Predicting", total=total)
    shards = cut_shards(records, lambda record: len(record.text))
    with replacing(output) as file:
        kind.join(run_shards(partial(predict_shard, nlp, kind, nested), shards, ray), file)
    return " ".join([f"Wrote {count(total, 'text')} to {output}.", *remarks])


def predict_shard(nlp: Language, kind: Format, nested: bool, records: list[Record]) -> bytes:
    """Here or on Ray. The vocab then forgets the texts' words."""
    with nlp.memory_zone():
        return kind.encode(list(nlp.pipe(make_doc(each, nlp) for each in records)), nested)


def _check(nlp: Language, records: Iterator[Record], is_docbin: bool) -> tuple[int, list[str]]:
    """Read it all first, so that no bad line costs hours. Returns the count, and remarks."""
    total, blank, characters, has_no_id = 0, 0, 0, False
    for record in progress(records, "Checking"):
        if record.words or len(record.text) > nlp.max_length:
            with nlp.memory_zone():
                make_doc(record, nlp)
        if (characters := characters + len(record.text)) > MAX_DOCBIN and is_docbin:
            raise SupercdError(f"A DocBin takes up to {MAX_DOCBIN:,} characters. Write .jsonl.")
        total, blank = total + 1, blank + (not record.text.strip())
        line = record.origin.split()[-1]
        has_no_id |= any(place.id.endswith(f":{line}") for place in record.places)
    remarks = {f"Of them, {blank:,} had no text.": blank, BY_LINE: has_no_id}
    return total, [remark for remark, holds in remarks.items() if holds]


def _read(paths: list[Path], columns: Columns) -> Iterator[Record]:
    for file in (each for path in paths for each in find_files(path)):
        for record in read_raw(file, columns):
            is_bare = record.spans is None and record.doc is None
            yield record if is_bare else replace(record, spans=None, doc=None)
