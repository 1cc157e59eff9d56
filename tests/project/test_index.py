import json

from filelock import FileLock

from spacy_supercd.project import asking
from spacy_supercd.project.folder import Project
from spacy_supercd.retrieval import cutting, indexing


def test_only_changed_files_are_read_again(folder, monkeypatch):
    texts, project = folder / "assets/texts", Project(folder)
    (texts / "more.txt").write_text("A secret remark.")
    assert asking.index(project) == "The pool holds 41 distinct sentences."
    (texts / "more.txt").write_text("Another remark.\nAnd a third.")
    read = []
    monkeypatch.setattr(cutting, "make_doc", lambda r, nlp: read.append(r.text) or nlp(r.text))
    assert asking.index(project) == "The pool holds 42 distinct sentences."
    assert read == ["Another remark.", "And a third."]
    (texts / "raw.txt").unlink()
    assert asking.index(project) == "The pool holds 2 distinct sentences."
    assert not any(b"secret" in path.read_bytes() for path in (folder / "pool").iterdir())


def test_a_huge_pool_is_sampled_until_all_is_asked_for(folder, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL", 10)
    for _ in range(2):
        assert "from 10 sentences, about 25.0%" in asking.index(project := Project(folder))
    with FileLock(folder / "pool/.lock"):
        assert "goes on elsewhere" in asking.index(project)
    assert asking.index(project, everything=True) == "The pool holds 40 distinct sentences."
    (folder / "assets/texts/more.txt").write_text("A few more are encoded at once.")
    assert asking.index(project) == "The pool holds 41 distinct sentences."


def test_only_a_sample_of_a_great_deal_of_text_is_cut(folder, gold, monkeypatch):
    monkeypatch.setattr(cutting, "SAMPLE_CHARACTERS", 800)
    said = asking.index(project := Project(folder))
    assert "sampled at random" in said
    sentences = asking.open_pool(project).excerpt().sentences
    assert 600 < sum(len(each.text) for each in sentences) <= 800
    assert all(gold[each.index].text == each.text for each in sentences)
    assert asking.index(project) == said
    for everything in (True, False):
        assert (
            asking.index(project, everything=everything) == "The pool holds 40 distinct sentences."
        )


def test_a_small_file_that_comes_later_does_not_crowd_a_test_round(folder, monkeypatch):
    monkeypatch.setattr(cutting, "SAMPLE_CHARACTERS", 2000)
    monkeypatch.setattr(indexing, "SMALL", 1)
    for name, size in {"many": 2000, "late": 100}.items():
        lines = (json.dumps({"text": f"{name} {number}"}) for number in range(size))
        (folder / f"assets/texts/{name}.jsonl").write_text("\n".join(lines))
        asking.index(project := Project(folder))
    drawn = list(asking.open_pool(project).typical_texts())
    assert 0.01 < sum(text.startswith("late") for text in drawn) / len(drawn) < 0.1


def test_terms_are_found_beyond_the_sample(folder, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL", 1)
    (folder / "assets/seeds.jsonl").unlink()
    (folder / "assets/terms.txt").write_text("TOOL: spokeshave")
    (folder / "assets/texts/more.txt").write_text(
        "My Spokeshave is dull.\nLend me a spokeshave now."
    )
    asking.index(project := Project(folder))
    assert "Round 1 has 2 texts" in asking.retrieve(project)
