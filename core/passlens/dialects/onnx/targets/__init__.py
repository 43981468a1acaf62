"""The devices that ONNX models can be checked against."""

from passlens.offload.offloading import Offloading

OFFLOADING = Offloading()
