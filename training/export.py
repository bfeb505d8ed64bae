"""Write a fine-tuned encoder as int8 ONNX."""

import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from training.encoder import Classifier


class _OneRow(torch.nn.Module):
    """Labelling runs one row at a time, so the graph needs no padding and no mask."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        states = self.classifier.encoder.embeddings(input_ids=tokens)
        for layer in self.classifier.encoder.encoder.layer:
            states = layer(states)
        return self.classifier.head(states.mean(1))


def export(classifier: Classifier, target: Path) -> None:
    classifier.encoder.set_attn_implementation("eager")
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder, "exact.onnx")
        torch.onnx.export(
            _OneRow(classifier).eval(),
            (torch.ones((1, 8), dtype=torch.int64),),
            exact,
            input_names=["tokens"],
            output_names=["logits"],
            dynamic_axes={"tokens": {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
        # Seven-bit weights cannot overflow on processors without VNNI, which would change the answers there.
        quantize_dynamic(exact, target, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
