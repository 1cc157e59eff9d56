import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_supercd import SupercdError, read_docs
from spacy_supercd.corpus.alignment import make_doc
from spacy_supercd.corpus.checking import check_records
from spacy_supercd.corpus.doccano import SKIP, from_utf16, to_utf16
from spacy_supercd.corpus.gold import annotated_labels, gold_spans
from spacy_supercd.corpus.inline import parse_markup
from spacy_supercd.corpus.readers import Spellings, read_records
from spacy_supercd.corpus.records import CharSpan, Place, Record, char_spans
from spacy_supercd.corpus.terms import read_terms
from spacy_supercd.corpus.writers import write_records


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "in O\nNew B-LOC\nYork I-LOC\n"),
        (
            "train.txt",
            "-DOCSTART- -X- O O\n\nin IN B-PP O\nNew NNP B-NP I-LOC\nYork NNP I-NP I-LOC",
        ),
        ("a.tsv", "# a source\n1\tin\tO\tO\n2\tNew\tB-LOC\tO\n3\tYork\tI-LOC\tO\n\n\n"),
        ("a.bio", "Token\tTag\r\nin\to\r\nNew\tB-LOC\r\nYork\tE-LOC\r\n"),
        ("a.tsv", "0\tin\tO\n1\tNew\tB-LOC\n2\tYork\tI-LOC"),
        ("a.iob", "in|IN|O New|NNP|B-LOC York|NNP|L-LOC"),
        ("a.txt", "# My seeds\n\nin [New York](LOC)\n"),
        ("a.md", "in [New York] (LOC)"),
    ],
)
def test_columns_and_markup_give_the_same_spans(read, marked, name, content):
    (doc,) = read(content, name, annotated=True)
    assert (doc.text, marked(doc)) == ("in New York", [("New York", "LOC")])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.conll", "in O\nOslo LOC", "line 2: expected a token and then O"),
        ("a.conll", "a O\n\nin O\nNew York B-LOC", "line 3: .*number of columns"),
        ("a.txt", "[Oslo](LOC)\nin [Rome](LOC", "line 2: cannot read"),
        ("a.tsv", "1\ta\tO\n1\tb\tO\n2\tc\tO", "line 1: .*numbers sentences"),
        ("a.txt", "[Oslo](LOC) and [Rome(LOC)", "line 1: cannot read"),
        ("a.txt", "[Oslo](LOC)\nin Rome](LOC)", "line 2: cannot read"),
        ("a.txt", "[Oslo](LOC)\nin (Rome)[LOC]", "line 2: cannot read"),
        ("a.txt", "[Oslo](LOC)\nin [Rome]()", "line 2: cannot read"),
        ("a.txt", "[Oslo](LOC) [sic] (see above)", "line 1: cannot read"),
    ],
)
def test_a_typo_names_its_line(read, name, content, cause):
    with pytest.raises(SupercdError, match=cause):
        read(content, name)


def test_markup_nests_and_leaves_other_brackets(read, marked):
    (doc,) = read(r"[[Oslo](CITY) School](SCHOOL) [sic] [a](http://b.c) \[d\](E)", "a.txt")
    assert doc.text == "Oslo School [sic] [a](http://b.c) [d](E)"
    assert marked(doc) == [("Oslo", "CITY"), ("Oslo School", "SCHOOL")]


@pytest.mark.parametrize(
    ("name", "content", "known"),
    [
        ("a.txt", "[Oslo](A)\nRome", [["A"], []]),
        ("a.txt", "# Labels: A, B\n[Oslo](A)\nRome", [["A", "B"]] * 2),
        ("a.jsonl", '{"text": "Oslo", "answer": "accept", "_view_id": "ner"}', [[]]),
        ("a.conll", "# labels = B\nOslo O\n\nRome O", [["B"]] * 2),
        ("a.jsonl", '{"annotated_for": ["B"]}\n{"text": "Oslo", "spans": []}', [["B"]]),
    ],
)
def test_a_file_says_what_it_was_annotated_for(read, name, content, known):
    assert [annotated_labels(doc, "ABC") for doc in read(content, name)] == known


def test_an_export_with_a_file_for_each_member_has_no_false_negatives(
    tmp_path, blank, marked, caplog
):
    members = {"anna": ([[0, 4, "A"]], []), "ben": ([], []), "cy": ([[5, 9, "A"]], [])}
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("__MACOSX/._anna.jsonl", b"\0")
        archive.writestr("idle.jsonl", "\n")
        for name, labels in members.items():
            rows = ({"id": n, "text": "Oslo Rome", "label": each} for n, each in enumerate(labels))
            archive.writestr(f"{name}.jsonl", "\n".join(map(json.dumps, rows)))
    docs = read_docs(tmp_path / "export.zip", blank)
    assert [marked(doc) for doc in docs] == [[("Oslo", "A"), ("Rome", "A")], []]
    assert "anna.jsonl, line 1: conflict: " in caplog.text


def test_check_reports_every_span_that_changes_or_conflicts(tmp_path, blank):
    text = "New York City now"
    lines = [
        [[0, 2, "A"]],
        [[3, 8, "A"], [8, 9, "A"]],
        [[0, 8, "A"], [0, 8, "A"], [0, 8, "B"], [4, 13, "B"]],
        [{"start": 0, "end": 3, "label": "A", "answer": "reject"}, [4, 8, "b"]],
        [[0, 3, SKIP]],
    ]
    rows = [{"text": text + "!" * n, "spans": spans} for n, spans in enumerate(lines)]
    rows += [{"text": text, "spans": []}, {"text": "?", "answer": "ignore"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    findings = check_records(read_records(tmp_path, blank.vocab), blank, Spellings())
    assert [note.split("line ", 1)[1].split(":")[:2] for note in findings.notes] == [
        ["1", " snapped"],
        ["2", " trimmed"],
        ["2", " dropped"],
        ["3", " dropped"],
        *[["3", " conflict"]] * 3,
        ["4", " dropped"],
        ["5", " dropped"],
        ["6", " conflict"],
        ["7", " dropped"],
    ]
    assert findings.summary() == "5 texts (1 with no span): 3 A, 2 B, 1 b"
    assert "line 4: the label 'b' is spelt 'B'" in findings.errors[0]


def test_terms_as_people_type_them(tmp_path):
    path = tmp_path / "terms.txt"
    path.write_text('# Food\nDISH: ramen,  pad thai;\n\ndish\t"fish, chips"\nCITY:Oslo')
    assert read_terms(path) == {"DISH": ["ramen", "pad thai", "fish, chips"], "CITY": ["Oslo"]}
    path.write_text("DISH: ramen\npaella")
    with pytest.raises(SupercdError, match="line 2: expected"):
        read_terms(path)


PIECES = [
    "a",
    "Oslo",
    "O",
    "😀",
    "é\u0301",
    "#",
    "|",
    '"',
    "[",
    "](",
    "\\",
    " ",
    "  ",
    "\t",
    "\r\n",
    "\u2028",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)
LABELS = st.sampled_from(["A", "B C", "d|e", "É-1"])


@pytest.mark.parametrize("suffix", [".jsonl", ".conll", ".spacy"])
@given(st.lists(TEXTS, min_size=1, max_size=3), st.data())
def test_each_reader_reads_what_its_writer_wrote(suffix, tmp_path_factory, blank, texts, data):
    records = []
    for text in texts:
        words = st.sampled_from([token for token in blank(text) if not token.is_space])
        drawn = data.draw(st.sets(st.tuples(words, words, LABELS), max_size=4))
        spans = [CharSpan(a.idx, b.idx + len(b), label) for a, b, label in drawn if a.i <= b.i]
        labels = data.draw(st.none() | st.lists(LABELS, unique=True))
        places = [Place("a\nb", 7), Place("2", 0, exact=False)]
        records.append(Record(text, "-", sorted(spans), labels, places=places))
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_records(path, records, blank)
    for written, found in zip(records, read_records(path, blank.vocab), strict=True):
        assert (found.text, found.labels, found.places) == (written.text, written.labels, places)
        assert sorted(char_spans(gold_spans(make_doc(found, blank)))) == written.spans


@given(st.lists(st.tuples(TEXTS, st.none() | st.sampled_from(["A", "B C"])), max_size=4))
def test_markup_reads_what_was_typed(parts):
    def escaped(text):
        return "".join(f"\\{each}" if each in "[]()\\" else each for each in text)

    line = "".join(
        f"[{escaped(text)}]({label})" if label else escaped(text) for text, label in parts
    )
    text, spans = parse_markup(line)
    assert text == "".join(text for text, _ in parts)
    assert [(text[s.start : s.end], s.label) for s in spans] == [each for each in parts if each[1]]


@given(st.text("a😀é\u0301\r\n𠮷", min_size=1), st.data())
def test_offsets_are_utf16_units_and_come_back(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    span = CharSpan(start, data.draw(st.integers(start + 1, len(text))), "A")
    (stored,) = to_utf16(text, [span])
    units = text.encode("utf-16-le")[2 * stored.start : 2 * stored.end]
    assert units.decode("utf-16-le") == text[start : span.end]
    assert from_utf16(text, [stored]) == [span]


def test_a_label_that_looks_misspelt_is_pointed_out(blank, tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "[Soap](CURE) or [oil](CURE)\n[Neem](CURRE) on [kale](PLANT)"
    )
    (note,) = check_records(read_records(path, blank.vocab), blank, Spellings()).notes
    assert note.endswith("line 2: doubtful: CURRE occurs only here. Is it CURE?")
