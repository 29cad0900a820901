"""The systems that we are measured against. MLServer and ONNX Runtime run in environments of their own."""
