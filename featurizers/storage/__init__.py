"""A version as one safetensors file. It holds arrays and JSON, and never code."""
