"""The one place that opens ONNX Runtime sessions."""
