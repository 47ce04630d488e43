"""The default embedding model, run with ONNX Runtime alone. Its vectors are those that fastembed gives.

fastembed's imports take 20 MB. The weights are saved in a file of their own, which ONNX Runtime maps instead of
copying. Half of them are the vocabulary's, and few of those are ever read, which saves another 57 MB.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

from workspace.runtime.locks import locked

#: The weights of `sentence-transformers/all-MiniLM-L6-v2` in ONNX form.
EXPORT = "Xenova/all-MiniLM-L6-v2"
FILE = "onnx/model.onnx"
MOST_TOKENS = 512


class DefaultModel:
    def __init__(self, cache: Path) -> None:
        import onnxruntime  # The web process seldom needs these.
        from tokenizers import Tokenizer

        folder = _folder_in(cache)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self._tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        # Its own threads go on spinning after each question, and take a core from the turn. Its arena would
        # keep for ever what the largest batch took.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(folder / FILE, options, ["CPUExecutionProvider"])

    def embed(self, texts: list[str]) -> Any:
        """A row for each text: the mean of its tokens' vectors, scaled to a length of 1."""
        import numpy

        encoded = self._tokenizer.encode_batch(texts)
        ids = numpy.array([each.ids for each in encoded], numpy.int64)
        mask = numpy.array([each.attention_mask for each in encoded], numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
        sums = (self._session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        return sums / numpy.linalg.norm(sums, axis=1, keepdims=True)


def _folder_in(cache: Path) -> Path:
    """Raises OSError, with the hub's or ONNX Runtime's reason, if it can't be made."""
    folder = cache / "all-MiniLM-L6-v2-mapped"
    if folder.exists():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache / "mapping.lock"):
        if not folder.exists():
            # In a process of its own, since the memory that it takes would stay with this one.
            script = Path(__file__).with_name("map_weights.py")
            command = [sys.executable, "-P", str(script), EXPORT, FILE, str(cache), str(folder)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                raise OSError(done.stderr.strip().rpartition("\n")[2])
    return folder
