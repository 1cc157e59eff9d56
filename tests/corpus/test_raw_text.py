import gzip
import textwrap
import zipfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_supercd import SupercdError, read_docs
from spacy_supercd.corpus import files
from spacy_supercd.corpus.files import find_files
from spacy_supercd.corpus.readers import read_raw
from spacy_supercd.corpus.sentences import LONG_SENTENCE
from spacy_supercd.corpus.tables import Columns
from spacy_supercd.corpus.units import cut_units

ROWS = [("a1", 'Oslo, "the" city;\nand more'), ("a2", "Rome")]


@pytest.fixture(scope="module")
def sentences(sample, blank):
    return [doc.text for doc in read_docs(sample / "texts.jsonl", blank)][:40]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\na1,"Oslo, ""the"" city;\nand more"\na2,Rome'),
        (
            "a.csv",
            "sep=;\r\nMy texts;\r\n\r\n Text ;ID\r\n"
            '"Oslo, ""the"" city;\r\nand more";a1\r\n;\r\nRome;a2;',
        ),
        (
            "a.tsv",
            '\ufeffid\ttext\tx\na1\t"Oslo, ""the"" city;\nand more"\nid\ttext\tx\na2\tRome\t1\n',
        ),
        (
            "a.csv.gz",
            gzip.compress(b'id|text\na1|"Oslo, ""the"" city;\nand more"\na2|Rome', mtime=0),
        ),
    ],
)
def test_tables_as_people_save_them(read, name, content):
    assert [(doc.user_data["places"][0]["id"], doc.text) for doc in read(content, name)] == ROWS


def test_columns_can_be_named_and_one_column_keeps_its_commas(read):
    (doc,) = read("Key,Body\n7,Oslo", "a.csv", text_column="body", id_column="KEY")
    assert (doc.text, doc.user_data["places"][0]["id"]) == ("Oslo", "7")
    (doc,) = read("text\nOslo, Rome; Bern", "a.csv")
    assert (doc.text, doc.user_data["places"][0]["id"]) == ("Oslo, Rome; Bern", "a.csv:2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("key,body\n1,Oslo", r"line 1: .*'text', found \['key', 'body'\].*text_column"),
        ("id,text\n1,Oslo\n2,Oslo, Rome", "line 3: .*3 fields"),
        ('id,text\n1,"Oslo\n2,Rome', "line 2: cannot read the row"),
    ],
)
def test_an_unclear_table_names_its_line(read, content, cause):
    with pytest.raises(SupercdError, match=cause):
        read(content, "a.csv")


@pytest.mark.parametrize("width", [50, 72, 100])
@pytest.mark.parametrize("style", [str, str.upper, lambda text: text.lower().replace(".", "")])
def test_hard_wrapped_paragraphs_stay_whole_and_keep_their_offsets(read, sentences, width, style):
    paragraphs = [style(" ".join(sentences[n : n + 5])) for n in range(0, 40, 5)]
    content = "A title\n\n" + "\n\n".join(
        textwrap.fill(p, width, break_on_hyphens=False) for p in paragraphs
    )
    docs = read(content.replace("\n", "\r\n"), "book.txt")
    assert [" ".join(doc.text.split()) for doc in docs] == ["A title", *paragraphs]
    for doc in docs:
        (place,) = doc.user_data["places"]
        assert place["id"] == "book.txt"
        assert content.startswith(doc.text, place["start"])


@pytest.mark.parametrize("style", [str, lambda text: text.lower().rstrip(".?!")])
def test_a_text_a_line_is_not_joined(read, sentences, style):
    lines = list(map(style, sentences))
    assert [doc.text for doc in read("\n".join(lines), "a.txt")] == lines


def test_a_file_can_be_one_document(tmp_path):
    (tmp_path / "a.txt").write_text("\nOne.\n\nTwo.\n")
    (record,) = read_raw(*find_files(tmp_path), Columns(), whole=True)
    assert (record.text, record.places[0].start) == ("One.\n\nTwo.", 1)


def test_units(blank, sentences):
    doc = blank(f"{' '.join(sentences[:5])}\n\n{sentences[5]}\n")
    assert [len(cut_units(doc, unit)) for unit in ("document", "paragraph")] == [1, 2]
    assert [span.text for span in cut_units(doc)] == sentences[:6]


@pytest.mark.parametrize("style", [str.upper, str.lower])
def test_an_abbreviation_in_one_case_ends_no_sentence(blank, style):
    sentence = style("Then Mr. Smith met Dr. Jones of Acme Inc. in town.")
    assert [span.text for span in cut_units(blank(" ".join([sentence] * 5)))] == [sentence] * 5


def test_text_with_no_full_stops_is_not_cut_through_a_name(blank):
    pieces = cut_units(blank("so then we went to the Royal Bank of Scotland " * 40))
    assert len(pieces) > 3
    assert sum(span.text.count("Royal Bank of Scotland") for span in pieces) == 40
    assert all(LONG_SENTENCE // 2 <= len(span) <= LONG_SENTENCE for span in pieces)


@given(st.lists(st.sampled_from(["a", "Oslo", ".", ",", "\n\n", " "]), max_size=40), st.data())
def test_units_hold_every_word_once(blank, words, data):
    doc = Doc(blank.vocab, words=words * 9)
    units = cut_units(doc, data.draw(st.sampled_from(["sentence", "paragraph", "document"])))
    kept = [token for span in units for token in span if not token.is_space]
    assert kept == [token for token in doc if not token.is_space]


def test_input_past_a_limit_is_refused(read, tmp_path, blank, monkeypatch):
    with pytest.raises(SupercdError, match=r"line 2: the text is over the limit of 1,000,000"):
        read("ok\n" + "a " * 500_001, "a.txt")
    with pytest.raises(SupercdError, match=r"line 1: the line is over the limit of 50,000,000"):
        read(gzip.compress(b" " * 50_000_002, 1), "a.jsonl.gz")
    monkeypatch.setattr(files, "MAX_UNPACKED", 1000)
    with pytest.raises(SupercdError, match="unpacked, it is over the limit"):
        read(zlib.compress(b" " * 1001), "a.spacy")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", " " * 1001)
    with pytest.raises(SupercdError, match="unpacked, it is over the limit"):
        list(read_docs(tmp_path / "a.zip", blank))
