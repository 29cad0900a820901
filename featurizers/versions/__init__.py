"""A fitted pipeline, and its stored form: one safetensors file of arrays and JSON, never code."""
