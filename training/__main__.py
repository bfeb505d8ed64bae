import argparse
import hashlib
import json
import logging
import shutil
from pathlib import Path

from rwx.model import FORMAT, WEIGHTS
from rwx.model.encoder import Encoder
from training import dataset
from training.blend import fit_blend
from training.linear import fit_linear

VERSION = "1.0.0-bnw"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description="Train the local model of rwx.")
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS, help="default: the package's weights")
    parser.add_argument("--keep-encoder", action="store_true", help="fit only the linear model and the blend")
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("training").setLevel(logging.INFO)
    folder = options.output
    folder.mkdir(parents=True, exist_ok=True)
    if options.keep_encoder and not (folder / "encoder.onnx").exists():
        parser.error(f"{folder} has no encoder to keep. Copy {WEIGHTS} there first.")

    train, tuning = dataset.load("train"), dataset.load("tuning")
    # The invented rows are few and all different, so they count twice.
    examples = train.labelled + dataset.invented() * 2
    if not options.keep_encoder:
        # Only these need PyTorch.
        from training.encoder import base_vocabulary, fine_tune
        from training.export import export

        shutil.copyfile(base_vocabulary(), folder / "vocab.txt")
        export(fine_tune(examples + train.presumed_reads(per_vendor=1)), folder / "encoder.onnx")

    linear = fit_linear(examples + train.presumed_reads(per_vendor=20))
    blend = fit_blend(tuning.labelled + tuning.presumed_reads(per_vendor=40), Encoder(folder), linear)
    stored = {"blend": blend._asdict(), "linear": linear}
    digest = hashlib.sha256((folder / "encoder.onnx").read_bytes() + json.dumps(stored).encode()).hexdigest()
    stored = {"format": FORMAT, "name": f"rwxlite-{VERSION}+{digest[:8]}", **stored}
    (folder / "model.json").write_text(json.dumps(stored, separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"Wrote {stored['name']} to {folder}: {blend}")


if __name__ == "__main__":
    main()
