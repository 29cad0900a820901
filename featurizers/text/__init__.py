"""From text to counts of terms: one tokenizer, what becomes of its tokens, and a frozen vocabulary."""
