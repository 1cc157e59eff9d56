import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin, Span

from spacy_supercd import SupercdError, read_docs
from spacy_supercd.corpus.files import find_files
from spacy_supercd.corpus.gold import (
    annotated_labels,
    cut_annotated,
    is_annotated,
    unknown_tokens,
)
from spacy_supercd.corpus.readers import read_raw
from spacy_supercd.corpus.sentences import LONG_SENTENCE, split_sentences
from spacy_supercd.corpus.tables import Columns

GOOD = '{"text": "in Oslo", "spans": [[3, 7, "LOC"]]}'


@pytest.mark.parametrize(
    "line",
    [
        GOOD,
        '{"text": "in Oslo", "spans": [{"start": 3, "end": 7, "label": "LOC"}]}',
        '{"id": 1, "text": "in Oslo", "label": [[3, 7, "LOC"]], "Comments": []}',
        '{"text": "in Oslo", "entities": [{"start_offset": 3, "end_offset": 7, "label": "LOC"}]}',
        '{"tokens": ["in", "Oslo"], "spans": [[1, 2, "LOC"]]}',
        '{"Text": "in Oslo", "Spans": [{"Start": 2, "End": 7, "Label": "LOC "}]}',
        '{"text": "in Oslo", "spans": [[3, 7, "LOC"], [3, 7, "LOC"]], "labels": ["travel"]}',
        '{"text": "in Oslo", "ents": [], "spans": {"sc": [[3, 7, "LOC"]]}}',
        '{"text": "😀 Oslo", "spans": [[2, 6, "LOC"]]}',
        '{"id": 1, "text": "😀 Oslo now", "label": [[3, 7, "LOC"]], "Comments": []}',
        '{"text": "😀 Oslo now", "label": [[2, 6, "LOC"]]}',
        '{"text": "😀 in Oslo. Yes", "label": [[5, 10, "LOC"]], "Comments": []}',
        '{"text": "in Oslo", "label": [[3, 7, "LOC"]], "spans": [[0, 2, "OLD"]], "Comments": []}',
        '{"id": 1, "data": "in Oslo", "label": [[3, 7, "LOC"]]}',
        '{"id": 1, "text": "in Oslo", "meta": {}, "labels": [[3, 7, "LOC"]]}',
        '["in Oslo", {"entities": [[3, 7, "LOC"]]}]',
        '{"text": "in Oslo", "tokens": [{}], "spans": [[3, 7, "LOC"]], "answer": "accept"}',
        '{"text": "in Oslo", "spans": [[3.0, "7", "LOC"]]}',
        f"\ufeff\r\n{GOOD}\r\n  \r\n",
    ],
)
def test_each_shape_gives_the_same_spans(read, line, marked):
    (doc,) = read(line)
    assert marked(doc) == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "in Oslo",', "not valid JSON"),
        ('{"text": "Oslo", "spans": {"start": 0, "end": 4, "label": "LOC"}}', "square brackets"),
        ('{"text": "😀😀 a b c", "label": [[5, 6, "LOC"]]}', "offsets are unclear"),
        ('{"text": "a", "annotations": [{"label": 4, "start_offset": 0}]}', "Text label"),
        ('{"text": "in Oslo", "spans": [[3, 7, "L OC"]]}', "'L OC' is spelt 'LOC'"),
        ('{"text": "in Oslo", "spans": [[3.5, 7, "LOC"]]}', "cannot read the span"),
        ('{"text": "in Oslo", "spans": [[3, 7, "Loc"]]}', "'Loc' is spelt 'LOC' in .*line 1"),
        ("[1, 2]", "expected an object"),
        ('{"body": "in Oslo"}', 'expected a "text"'),
        ('{"text": "in Oslo", "spans": [[3, 9, "LOC"]]}', "within the text's 7 characters"),
        ('{"text": "in Oslo", "spans": [[3, 7, ""]]}', "no label"),
        ('{"text": "in Oslo", "spans": [["Oslo", "LOC"]]}', "cannot read the span"),
        ('{"tokens": ["in"], "spans": [[0, 2, "LOC"]]}', "1 tokens"),
        ('{"text": "in Oslo", "span": [[3, 7, "LOC"]]}', "not annotated"),
        ('{"text": "\\ud83d", "spans": []}', "surrogate"),
        ('{"text": "Troms\xf8", "spans": []}'.encode("latin-1"), "not UTF-8"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(read, line, cause):
    line = line if isinstance(line, bytes) else line.encode()
    with pytest.raises(SupercdError, match=rf"data\.jsonl, line 3: .*{cause}"):
        read(GOOD.encode() + b"\n\n" + line, annotated=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.spacy", "unpack"), ("a.txt.gz", "gzip"), ("a.zip", "zip"), ("a.pdf", "unknown format")],
)
def test_a_file_that_is_not_what_its_name_says(read, name, cause):
    with pytest.raises(SupercdError, match=f"{name}: .*{cause}"):
        read("something else", name)


def test_a_span_that_cuts_a_token_grows_and_is_reported(read, caplog, marked):
    (doc,) = read('{"text": "in Oslo", "spans": [[3, 5, "LOC"]]}')
    assert marked(doc) == [("Oslo", "LOC")]
    assert "line 1: snapped: [Os](LOC) cuts a token" in caplog.text


def test_raw_text_is_read_whatever_else_its_line_holds(tmp_path):
    (tmp_path / "raw.jsonl").write_text('{"text": "in Oslo", "entities": ["Oslo"]}')
    assert [doc.text for doc in read_raw(*find_files(tmp_path), Columns())] == ["in Oslo"]


def test_cutting_a_doc_keeps_its_unknown_tokens(blank, marked):
    doc = blank("We left Oslo early. " * 20)
    doc.set_ents([Span(doc, 2, 3, "LOC")], missing=[doc[7:8]])
    pieces = list(cut_annotated(doc))
    assert [len(unknown_tokens(piece)) for piece in pieces] == [0, 1] + [0] * 18
    assert marked(pieces[0]) == [("Oslo", "LOC")]


def test_given_tokens_are_kept(read):
    (doc,) = read('{"tokens": ["#oslo", "isn\'t"], "spans": []}')
    assert [token.text for token in doc] == ["#oslo", "isn't"]


def test_unannotated_empty_and_partly_annotated_texts_differ(read):
    rows = [{}, {"spans": []}, {"spans": [], "annotated_for": ["A"]}]
    docs = read("\n".join(json.dumps({"text": "Hi", **row}) for row in rows))
    assert [is_annotated(doc) for doc in docs] == [False, True, True]
    assert [annotated_labels(doc, ["A", "B"]) for doc in docs] == [[], ["A", "B"], ["A"]]


def test_a_folder_is_read_in_order_without_its_hidden_files(tmp_path, blank, marked):
    (tmp_path / "a.TXT").write_text("one\u2028line\n\ntwo\n", encoding="utf-8")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(GOOD.encode()))
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    doc = Doc(blank.vocab, words=["Rome"], spaces=[False], ents=["B-LOC"])
    DocBin(docs=[doc]).to_disk(tmp_path / "c.spacy")
    docs = list(read_docs(tmp_path, blank))
    assert [doc.text for doc in docs] == ["one\u2028line", "two", "in Oslo", "Rome"]
    assert marked(docs[-1]) == [("Rome", "LOC")]


WORDS = st.lists(st.sampled_from(["a", "Oslo", ".", "!", "\n\n", " ", "😀"]), max_size=40).map(
    lambda words: words * 8
)


@given(WORDS)
def test_sentences_hold_every_word_once(blank, words):
    doc = Doc(blank.vocab, words=words)
    sentences = split_sentences(doc)
    assert [word for each in sentences for word in each] == [t for t in doc if not t.is_space]
    assert all(0 < len(each) <= LONG_SENTENCE for each in sentences)


@given(WORDS.filter(bool), st.data())
def test_cutting_a_doc_keeps_its_annotation(blank, marked, words, data):
    doc = Doc(blank.vocab, words=words)
    starts = data.draw(st.lists(st.integers(0, len(doc) - 3), unique=True, max_size=6))
    doc.spans["sc"] = [Span(doc, start, start + 3, "A") for start in sorted(starts)]
    doc.spans["sc"].attrs["labels"] = ["A"]
    pieces = list(cut_annotated(doc))
    assert "".join(piece.text for piece in pieces) == doc.text
    assert [span for piece in pieces for span in marked(piece)] == marked(doc)
    assert all(annotated_labels(piece, ["A", "B"]) == ["A"] for piece in pieces)
