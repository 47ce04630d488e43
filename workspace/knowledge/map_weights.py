"""A script that `default_model` runs: fetches a model, and saves it with its weights in a file of their own."""

import shutil
import sys
from pathlib import Path

import onnxruntime
from huggingface_hub import snapshot_download


def make(name: str, file: str, cache: Path, folder: Path) -> None:
    fetched = Path(snapshot_download(name, cache_dir=cache, allow_patterns=["*.json", file]))
    shutil.rmtree(unfinished := folder.with_suffix(".part"), ignore_errors=True)
    (unfinished / file).parent.mkdir(parents=True)
    for settings in fetched.glob("*.json"):
        shutil.copyfile(settings, unfinished / settings.name)
    options = onnxruntime.SessionOptions()
    # Higher levels suit only the processor that they were made on.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(unfinished / file)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    onnxruntime.InferenceSession(fetched / file, options, providers=["CPUExecutionProvider"])
    unfinished.rename(folder)


if __name__ == "__main__":
    make(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
