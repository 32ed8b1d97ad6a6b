"""Embedders, local ONNX models, OCR, and language models behind a provider or llama.cpp."""
