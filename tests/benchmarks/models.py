"""Gets the real models that the benchmarks use, into PASSLENS_MODELS (by default, .models). Usage: models

Three are downloaded. With torch and transformers installed, others that nothing was tuned to are exported as well,
with both of PyTorch's exporters.
"""

import importlib.util
import shutil

from tests.support import MODELS

DOWNLOADED = {
    "minilm": "Xenova/all-MiniLM-L6-v2/onnx/model.onnx",
    "kokoro": "onnx-community/Kokoro-82M-v1.0-ONNX/onnx/model.onnx",
    "piper": "rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
}
EXPORTED = {
    "distilgpt2-dynamo": "distilbert/distilgpt2",
    "resnet50-dynamo": "microsoft/resnet-50",
    "resnet50-script": "microsoft/resnet-50",
    "dinov2-dynamo": "facebook/dinov2-small",
    "dinov2-script": "facebook/dinov2-small",
}


def real_models(tuned_only=False):
    """Those that are there."""
    paths = (MODELS / f"{name}.onnx" for name in (*DOWNLOADED, *(() if tuned_only else EXPORTED)))
    return [path for path in paths if path.exists()]


def export(source, path):
    import torch
    from transformers import AutoModel

    class Features(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.m = AutoModel.from_pretrained(source, attn_implementation="eager")
            self.m.config.use_cache = False

        def forward(self, x):
            return self.m(x).last_hidden_state

    x, dynamic = (torch.randint(0, 999, (2, 12)), [0, 1]) if "gpt" in source else (torch.randn(2, 3, 224, 224), [0])
    if path.stem.endswith("dynamo"):
        options = {
            "dynamo": True,
            "optimize": False,
            "dynamic_shapes": [dict.fromkeys(dynamic, torch.export.Dim.DYNAMIC)],
        }
    else:
        options = {"dynamo": False, "opset_version": 17, "dynamic_axes": {"x": dynamic}}
    torch.onnx.export(Features().eval(), (x,), path, input_names=["x"], verbose=False, **options)


def main():
    from huggingface_hub import hf_hub_download

    MODELS.mkdir(exist_ok=True)
    for name, source in DOWNLOADED.items():
        if not (path := MODELS / f"{name}.onnx").exists():
            owner, repository, file = source.split("/", 2)
            shutil.copyfile(hf_hub_download(f"{owner}/{repository}", file), path)
    for name, source in EXPORTED.items() if all(map(importlib.util.find_spec, ("torch", "transformers"))) else ():
        if not (path := MODELS / f"{name}.onnx").exists():
            export(source, path)
    print(f"{len(real_models())} models are in {MODELS}.")


if __name__ == "__main__":
    main()
