"""Let an LLM agent improve its own config inside a boundary, and release only on evidence."""
