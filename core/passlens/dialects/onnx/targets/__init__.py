"""The devices that ONNX models can be checked against. `Offloading` says how a file here becomes a target."""
