"""Text to vectors: a local ONNX model, or an OpenAI-compatible endpoint."""
