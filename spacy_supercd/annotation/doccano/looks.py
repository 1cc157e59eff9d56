"""What an annotator sees beside the text: the labels' colours and keys, and the guideline."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...corpus.doccano import SKIP
from ...errors import SupercdError

COLOURS = ("#1565c0", "#c62828", "#2e7d32", "#6a1b9a", "#ad5700", "#00796b", "#ad1457", "#455a64")
SHORTCUTS = "1234567890"
MAX_LABEL = 100  # characters; Doccano's limit
INSTRUCTIONS = f"""\
Any marks are a model's suggestions. Correct them, and add every mention that is missing.
Then confirm the text (Enter), even if it has no mention: only confirmed texts are learnt from.

Confirm a text only while it shows as not checked: a second confirmation undoes the first.
Leave a text whose *for* on the right names someone else. *why* says why it was picked.

If a text is garbled, mark any word as *{SKIP}* and confirm it. It then teaches nothing."""


def label_fields(label: str, others: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A label for Doccano, with a colour and a key that the others leave free."""
    if len(label) > MAX_LABEL:
        raise SupercdError(f"Doccano takes labels of up to {MAX_LABEL} characters, not {label!r}.")
    taken = {other["suffix_key"] for other in others}
    keys, colour = (
        ("s", "#757575") if label == SKIP else (SHORTCUTS, COLOURS[len(others) % len(COLOURS)])
    )
    key = next((key for key in keys if key not in taken), None)
    return {"text": label, "suffix_key": key, "background_color": colour, "text_color": "#ffffff"}


def guideline(own: str, descriptions: Mapping[str, str], examples: Mapping[str, list[str]]) -> str:
    """In Markdown: the user's own guidelines, each label with its examples, and how to annotate."""
    lines = []
    for label, mentions in examples.items():
        such_as = f"Such as: {'; '.join(mentions)}" if mentions else ""
        about = " ".join(filter(None, [descriptions.get(label), such_as]))
        lines.append(f"- **{_escape(label)}** {_escape(about)}")
    parts = [own.strip(), "## Labels", "\n".join(lines), "## How to annotate", INSTRUCTIONS]
    return "\n\n".join(filter(None, parts))


def _escape(text: str) -> str:
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", " ".join(text.split()))
