"""Open an ONNX model on the CPU, with the runtime's telemetry off."""

import os
from pathlib import Path
from typing import Any

from stilltrue.errors import LocalModelError
from stilltrue.models.embedders.protocol import CPU_CORES


def load_model(name: str, graph: Path, tokenizer: Path) -> tuple[Any, Any]:
    """Return the tokenizer and the session of a model that was converted on this machine."""
    from tokenizers import Tokenizer

    try:
        return Tokenizer.from_file(str(tokenizer)), create_session(graph, min(CPU_CORES, 4))
    except Exception as error:  # The libraries raise nothing narrower.
        raise LocalModelError(
            f"The {name} does not load ({str(error)[:200]}). Delete {graph.parent}, and it is made again."
        ) from error


def create_session(graph: Path, threads: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Otherwise its threads spin after each run, on the cores that the vector scan needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
