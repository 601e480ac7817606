"""A model as ONNX or SQL."""
