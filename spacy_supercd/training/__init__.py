"""Few-shot fitting, pre-training and evaluation."""
