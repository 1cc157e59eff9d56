"""Make a starter from an encoder and annotated corpora."""

from pathlib import Path

from ..corpus.gold import fingerprint
from ..errors import SupercdError
from ..models.starter import Manifest, Starter
from ..util import digest, write_atomically
from .concept_labels import ConceptLabels
from .pretrain_concepts import encode_mentions, pretrain_concepts
from .pretrain_spans import pretrain_spans
from .pretrain_types import describe_mentions, pretrain_types
from .recipe import Recipe
from .sources import Source, draw_sources

SPANS = "spans.safetensors"
HEARST = "hearst.json"


def pretrain(recipe: Recipe, output: Path, checkpoints: Path) -> Starter:
    """Train every stage, going on from whatever an earlier run left in `checkpoints`."""
    sources = draw_sources(recipe)
    labels = ConceptLabels.of_labels(recipe.concepts, sources)
    _claim(checkpoints, recipe, sources)
    least = recipe.concepts.min_mentions
    taxonomy, concepts = labels.narrowed(recipe.concepts, checkpoints / HEARST).numbered(least)
    if not len(taxonomy):
        raise SupercdError(f"No concept has {least} mentions: lower concepts.min_mentions.")
    source_model = pretrain_spans(recipe, sources, checkpoints / SPANS)
    vectors = encode_mentions(source_model.transformer, sources, checkpoints)
    source_model.move(vectors.device)  # the short stages run on the CPU
    manifest = Manifest(
        encoder=recipe.encoder.name,
        revision=recipe.encoder.revision,
        layers=recipe.encoder.layers,
        width=source_model.transformer.width,
        sizes=recipe.spans,
        detectors=source_model.detectors,
        concepts=taxonomy.concepts,
    )
    described, known = describe_mentions(labels), concepts >= 0
    return Starter.create(
        output,
        manifest,
        adapter=source_model.adapter.state_dict(),
        spans=source_model.spans.state_dict(),
        space=pretrain_types(recipe, source_model, vectors, described).state_dict(),
        concepts=pretrain_concepts(recipe, taxonomy, vectors[known], concepts[known]).state_dict(),
    )


def _claim(checkpoints: Path, recipe: Recipe, sources: list[Source]) -> None:
    """Refuse to resume from a run with other settings or other data."""
    docs = (doc for source in sources for doc in source.docs + source.concept_docs)
    # The concept settings are free to change, as no checkpoint depends on them.
    start = Starter(recipe.training.start).fingerprint if recipe.training.start else ""
    run = digest(recipe.model_dump_json(exclude={"concepts"}) + fingerprint(docs) + start)
    marker = checkpoints / "run.txt"
    if (
        marker.exists()
        and (checkpoints / SPANS).exists()
        and marker.read_text(encoding="utf-8") != run
    ):
        raise SupercdError(
            f"{checkpoints} holds a run with another recipe or other corpora. "
            "Delete it, or name another folder with --checkpoints."
        )
    if not (checkpoints / SPANS).exists():
        for stale in checkpoints.glob("mentions-*"):  # they are an earlier adapter's
            stale.unlink()
    write_atomically(marker, run)
