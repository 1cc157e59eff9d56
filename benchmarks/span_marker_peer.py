"""Train or time SpanMarker, as the job on standard input says. peers.py runs this."""

import json
import sys
import time
from tempfile import TemporaryDirectory

import torch
from datasets import Dataset
from span_marker import SpanMarkerModel, Trainer
from transformers import TrainingArguments, set_seed

STEPS = 600
BFLOAT16 = torch.cpu._is_avx512_bf16_supported()  # as in its README, where the CPU has it


def tags(row: dict, labels: list[str]) -> list[int]:
    """A sentence's IOB2 tags."""
    found = [0] * len(row["tokens"])
    for start, end, label in row["spans"]:
        found[start:end] = [labels.index(f"I-{label}")] * (end - start)
        found[start] = labels.index(f"B-{label}")
    return found


def seconds(texts: list[str]) -> float:
    """With its default padding and batching. Training would not change its speed."""
    model = SpanMarkerModel.from_pretrained("FacebookAI/roberta-base", labels=["O", "B-X", "I-X"])
    model.predict(texts[:2])
    start = time.perf_counter()
    model.predict(texts)
    return time.perf_counter() - start


def entities(job: dict) -> list:
    """The rate and warm-up of SpanMarker's README, with padding cut to fit short sentences."""
    set_seed(job["seed"])
    types = sorted({label for row in job["train"] for *_, label in row["spans"]})
    labels = ["O", *(f"{prefix}-{label}" for label in types for prefix in "BI")]
    model = SpanMarkerModel.from_pretrained(
        "FacebookAI/roberta-base",
        labels=labels,
        model_max_length=40,
        marker_max_length=48,
    )
    rows = [{"tokens": row["tokens"], "ner_tags": tags(row, labels)} for row in job["train"]]
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            learning_rate=5e-5,
            warmup_ratio=0.1,
            max_steps=STEPS,
            per_device_train_batch_size=4,
            bf16=BFLOAT16,
            use_cpu=True,
            optim="adamw_torch_fused",
            save_strategy="no",
            report_to="none",
            seed=job["seed"],
        )
        Trainer(model, arguments, train_dataset=Dataset.from_list(rows)).train()
    keys = ("word_start_index", "word_end_index", "label")
    found = model.predict(job["test"], batch_size=16)
    return [[[each[key] for key in keys] for each in own] for own in found]


if __name__ == "__main__":
    job = json.load(sys.stdin)
    print(json.dumps(seconds(job["texts"]) if "texts" in job else entities(job)))
