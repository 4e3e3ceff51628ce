"""Making training examples, and fine-tuning a model on them."""
