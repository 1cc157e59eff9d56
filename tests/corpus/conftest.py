import pytest

from spacy_supercd import read_docs
from spacy_supercd.corpus.gold import gold_spans


@pytest.fixture
def read(tmp_path, blank):
    def read(content, name="data.jsonl", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_docs(tmp_path / name, blank, **options))

    return read


@pytest.fixture(scope="session")
def marked():
    return lambda doc: [(span.text, span.label_) for span in gold_spans(doc)]
