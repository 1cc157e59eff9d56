"""An annotator that replays gold labels, for the demo, tests and benchmarks."""

from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from ..corpus.gold import annotated_labels, gold_spans
from ..corpus.records import char_spans
from ..errors import SupercdError
from .rounds import Answer, Round


class Replay:
    """Answers from annotated Docs, in which each text is found whole or as a part."""

    def __init__(self, gold: Iterable[Doc]) -> None:
        self.gold = {doc.text: doc for doc in gold}

    def collect(self, rounds: Sequence[Round], labels: list[str]) -> None:
        """Answer every pending text."""
        for each in rounds:
            for task in each.pending:
                task.record(self.answer(task.text, labels))
            each.save()

    def answer(self, text: str, labels: list[str]) -> Answer:
        """What someone who knows these labels would mark."""
        whole = text if text in self.gold else next((t for t in self.gold if text in t), None)
        if whole is None:
            raise SupercdError(f"The gold data does not hold the text {text!r}")
        doc, start = self.gold[whole], whole.index(text)
        spans = [
            span.shifted(-start)
            for span in char_spans(gold_spans(doc))
            if span.label in labels and start <= span.start and span.end <= start + len(text)
        ]
        return Answer(spans=spans, annotated_for=annotated_labels(doc, labels), annotator="replay")
