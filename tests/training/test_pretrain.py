import json
import random
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from spacy_supercd import SupercdError
from spacy_supercd.corpus.gold import annotated_labels
from spacy_supercd.models.span_model import SpanSizes
from spacy_supercd.models.starter import Starter
from spacy_supercd.taxonomy.concepts import Concept, Taxonomy
from spacy_supercd.taxonomy.narrowing import narrow
from spacy_supercd.taxonomy.wordnet import read_wordnet
from spacy_supercd.training import pretrain_spans
from spacy_supercd.training.hearst import ask_patterns
from spacy_supercd.training.pretrain import pretrain
from spacy_supercd.training.pretrain_concepts import pretrain_concepts
from spacy_supercd.training.query_sampler import QuerySampler
from spacy_supercd.training.recipe import Recipe
from spacy_supercd.training.sources import draw_sources
from spacy_supercd.util import RESOURCES

CONFIGS = Path(__file__).parents[2] / "configs"
PARENTS = {"place": None, "park": "place", "city": "place", "port": "city", "food": None}
TAXONOMY = Taxonomy([Concept(name, name, parent) for name, parent in PARENTS.items()])


def test_an_interrupted_run_resumes_to_the_same_starter(
    tiny_recipe, tiny_starter, tmp_path, monkeypatch
):
    calls = []
    loss = pretrain_spans.span_loss

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) == 50:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(pretrain_spans, "span_loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pretrain(tiny_recipe, tmp_path / "starter", tmp_path)
    assert load_file(tmp_path / "spans.safetensors")["done"] == 20
    resumed = pretrain(tiny_recipe, tmp_path / "starter", tmp_path)
    assert resumed.fingerprint == Starter(Path(tiny_starter)).fingerprint
    assert len(calls) <= 2 * load_file(tmp_path / "spans.safetensors")["done"] + 10

    changed = tiny_recipe.model_copy(deep=True)
    changed.encoder.rank = 3
    with pytest.raises(SupercdError, match="another recipe"):
        pretrain(changed, tmp_path / "starter", tmp_path)


def test_a_run_goes_on_from_a_starter_and_may_add_a_detector(tiny_recipe, tiny_starter, tmp_path):
    recipe = tiny_recipe.model_copy(deep=True)
    recipe.training.start = Path(tiny_starter)
    recipe.training.epochs, recipe.training.span_rate = 1, 1e-9
    (corpus,) = recipe.corpora.values()
    corpus.sentences = 20
    recipe.corpora = {"new": corpus.model_copy(update={"detector": "new"}), **recipe.corpora}
    first, second = Starter(Path(tiny_starter)), pretrain(recipe, tmp_path, tmp_path)
    assert second.manifest.detectors == ["new", "mentions"]
    assert torch.equal(*(each.part("spans")["detectors.weight"][-1] for each in (first, second)))
    recipe.spans = SpanSizes(hidden=7)
    with pytest.raises(SupercdError, match=r"training\.start needs"):
        pretrain(recipe, tmp_path, tmp_path / "again")


def test_a_second_run_can_skip_what_the_first_drew(tiny_recipe):
    def drawn(**settings):
        corpus = tiny_recipe.corpora["sample"].model_copy(update=settings)
        (source,) = draw_sources(tiny_recipe.model_copy(update={"corpora": {"sample": corpus}}))
        return [doc.text for doc in source.docs]

    assert drawn(sentences=30) + drawn(skip=30) == drawn()


def test_wordnet_senses_may_differ_by_a_hyphen_alone(tmp_path):
    senses = ["re-creation%1:04:00::", "recreation%1:04:00::"]
    lines = (json.dumps({"text": "play", "spans": [[0, 4, sense]]}) for sense in senses)
    (path := tmp_path / "senses.jsonl").write_text("\n".join(lines))
    corpora = {"senses": {"files": [path], "concepts": "wordnet"}}
    (source,) = draw_sources(Recipe(encoder={"name": "-"}, corpora=corpora))
    assert source.labels == senses
    path.write_text('{"text": "play"}')
    with pytest.raises(SupercdError, match="not annotated"):
        draw_sources(Recipe(encoder={"name": "-"}, corpora=corpora))


def test_sources_drop_held_out_text_and_declare_partial_labels(tmp_path):
    shared = "one two three four five six seven eight"
    for name, texts in {"A": [f"Oslo {shared}", "Oslo too"], "B": ["Rome"], "C": [shared]}.items():
        lines = (json.dumps({"text": text, "spans": [[0, 4, name]]}) for text in texts)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    a, b, c = (tmp_path / f"{name}.jsonl" for name in "ABC")
    corpora = {"both": {"files": [a, b], "partial": True}}
    (source,) = draw_sources(
        Recipe(encoder={"name": "-"}, corpora=corpora, training={"holdout": [c]})
    )
    found = {doc.text: annotated_labels(doc, source.labels) for doc in source.docs}
    assert found == {"Oslo too": ["A"], "Rome": ["B"]}


def test_training_queries_follow_the_paper():
    concepts = torch.arange(len(TAXONOMY))
    queries = QuerySampler(TAXONOMY, concepts, random.Random(0)).draw(50)
    assert {TAXONOMY.names[query.excluded] for query in queries} == {"park", "city"}
    for query in queries:
        assert TAXONOMY.is_a[query.negative, query.excluded]
        assert not TAXONOMY.is_a[query.positive, query.excluded]
        assert TAXONOMY.is_a[query.positive, query.included[0]]
        related = TAXONOMY.is_a[query.excluded] | TAXONOMY.is_a[:, query.excluded]
        assert related[query.included].all()


def test_the_dual_encoder_learns_a_but_not_b(tiny_recipe):
    torch.manual_seed(0)
    place, park, city, port, food = range(5)
    concepts = torch.tensor([park, port, food]).repeat(40)
    vectors = torch.randn(5, 16)[concepts] + 0.3 * torch.randn(len(concepts), 16)
    recipe = tiny_recipe.model_copy(deep=True)
    recipe.concepts.steps = 150
    model = pretrain_concepts(recipe, TAXONOMY, vectors, concepts)
    scores = model.queries([[place], [place]], [city, park]) @ model.keys(model(vectors)).T
    assert concepts[scores.topk(20).indices].tolist() == [[park] * 20, [port] * 20]
    assert (model.concepts(model(vectors))[1] > 0.5).tolist() == TAXONOMY.is_a[port].tolist()


def test_wordnet_senses_join_to_their_hypernyms(tmp_path):
    (tmp_path / "index.noun").write_text(
        "  licence\nentity n 1 0 1 0 01\nplace n 1 0 1 0 02\n"
        "park n 2 0 2 0 04 03\ngreen n 1 0 1 0 03\nhyde_park n 1 0 1 0 05\n"
    )
    (tmp_path / "data.noun").write_text(
        "01 03 n 01 entity 0 000 | all\n"
        "02 15 n 01 place 0 001 @ 01 n 0000 | where\n"
        "03 15 n 02 park a Green 0 001 @ 02 n 0000 | grass; an example\n"
        "05 15 n 01 Hyde_Park 0 001 @i 03 n 0000 | in London\n"
    )
    senses = read_wordnet(tmp_path)
    assert (
        senses["park%1:15:10::"]
        == senses["green.n.01"]
        == senses["hyde_park.n.01"]
        == Concept("park.n.02", "park", "place.n.01", "grass")
    )
    assert senses["place.n.01"].parent is None


SENSES = {
    f"{name}.n.01": Concept(f"{name}.n.01", name, parent and f"{parent}.n.01")
    for name, parent in (PARENTS | {"person": None, "baker": "person"}).items()
}


@pytest.mark.parametrize(
    ("label", "words", "nouns", "narrowed"),
    [
        ("place", "Hyde Park", {"city": 0.9}, "park"),
        ("place", "Oslo", {"port": 0.2, "city": 0.2, "park": 0.1, "food": 0.5}, "city"),
        ("place", "Oslo", {"port": 0.01}, "place"),
        ("person", "Tom Baker", {}, "person"),
    ],
)
def test_a_concept_is_narrowed_within_what_its_label_says(label, words, nouns, narrowed):
    assert narrow(f"{label}.n.01", words, nouns, SENSES) == f"{narrowed}.n.01"


def test_a_language_model_fills_hearst_patterns_once(tmp_path):
    path = tmp_path / "answers.json"
    answers = ask_patterns("FacebookAI/roberta-base", ["paris", "Pizza <mask>"], SENSES, path)
    assert [max(answers[name], key=answers[name].get) for name in answers] == ["city", "food"]
    assert ask_patterns("./absent", ["paris"], SENSES, path) == answers


@pytest.mark.parametrize("lang", ["en", "xx"])
def test_each_shipped_starter_matches_its_recipe(lang):
    recipe = Recipe.load(CONFIGS / f"starter_{lang}.cfg", {})
    manifest = Starter.find("auto", lang).manifest
    assert sum(path.stat().st_size for path in (RESOURCES / "starters" / lang).iterdir()) < 10**7
    assert (manifest.encoder, manifest.revision) == (recipe.encoder.name, recipe.encoder.revision)
    assert not any("/eval/" in str(path) for each in recipe.corpora.values() for path in each.files)


def test_the_documented_recipe_runs_after_a_false_start(tiny_encoder, sample, tmp_path, run):
    manual = (CONFIGS.parent / "docs/starters.md").read_text("utf-8")
    (tmp_path / "recipe.cfg").write_text(re.search(r"```ini\n(.*?)```", manual, re.S)[1])
    shutil.copy(sample / "texts.jsonl", tmp_path / "contracts.jsonl")
    command = ["-m", "spacy_supercd", "pretrain", "recipe.cfg", "mine", "--concepts.steps", "2"]
    failed = run(*command, "--encoder.name", "./absent", cwd=tmp_path, check=False)
    assert "Error: Cannot load the encoder ./absent" in failed.stderr
    run(*command, "--encoder.name", tiny_encoder, cwd=tmp_path)
    assert Starter(tmp_path / "mine").taxonomy.names == ["dish", "landform", "school"]


def test_overrides_reach_interpolated_paths():
    recipe = Recipe.load(CONFIGS / "starter_en.cfg", {"paths.data": "elsewhere"})
    assert recipe.corpora["btc"].files == [Path("elsewhere/source/btc.jsonl.gz")]


def test_a_misspelt_setting_is_refused():
    with pytest.raises(SupercdError, match=r"starter_en\.cfg: training\.epoch: "):
        Recipe.load(CONFIGS / "starter_en.cfg", {"training.epoch": 2})
