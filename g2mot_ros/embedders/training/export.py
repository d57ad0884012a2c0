"""From a torch module to an ONNX file, in one of three precisions."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
from numpy.typing import NDArray

from g2mot_ros.inference.runtime import import_runtime
from g2mot_ros.inference.tracing import OPSET, quiet

_INPUT = "pictures"
_OUTPUT = "embeddings"
_CALIBRATION_BATCH = 64


def export(
    module: torch.nn.Module, samples: NDArray[Any], path: Path, precision: str, metadata: Mapping[str, str]
) -> None:
    """Write a model that takes any number of rows like `samples`, on which int8 is also calibrated."""
    import_runtime()
    traced = io.BytesIO()
    with quiet():
        torch.onnx.export(
            module.cpu().eval(),
            (torch.from_numpy(samples[:2]),),
            traced,  # type: ignore[arg-type]
            input_names=[_INPUT],
            output_names=[_OUTPUT],
            dynamic_axes={_INPUT: {0: "batch"}, _OUTPUT: {0: "batch"}},
            opset_version=OPSET,
            dynamo=False,
        )
        model = onnx.load_from_string(traced.getvalue())
        if precision == "fp16":
            model = _halved(model)
        elif precision == "int8":
            model = _quantised(model, samples, path)
    onnx.helper.set_model_props(model, dict(metadata))
    path.write_bytes(model.SerializeToString())


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST
    from onnxruntime.transformers.onnx_model import OnnxModel

    graph = OnnxModel(model)
    # Scaling to unit length stays in fp32: in fp16, onnxruntime 1.19 on a CPU turns it into infinities.
    in_fp32 = [*DEFAULT_OP_BLOCK_LIST, "ReduceL2", "Clip", "Expand"]
    graph.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True, op_block_list=in_fp32)
    graph.topological_sort()
    halved: onnx.ModelProto = graph.model
    return halved


class _Calibration:
    """The reader that ONNX Runtime's quantiser pulls its samples from."""

    def __init__(self, samples: NDArray[Any]) -> None:
        starts = range(0, len(samples), _CALIBRATION_BATCH)
        self._feeds = ({_INPUT: samples[first : first + _CALIBRATION_BATCH]} for first in starts)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._feeds, None)


def _quantised(model: onnx.ModelProto, samples: NDArray[Any], scratch: Path) -> onnx.ModelProto:
    from onnxruntime import quantization

    scratch.write_bytes(model.SerializeToString())
    quantization.quantize_static(
        scratch,
        scratch,
        _Calibration(samples),
        op_types_to_quantize=["Conv", "Relu"],
        # The first layer is slower in int8, and would round away the fine differences of colour.
        nodes_to_exclude=[next(node.name for node in model.graph.node if node.op_type == "Conv")],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # with 8-bit weights, sums overflow on x86 CPUs that lack VNNI
    )
    return onnx.load_from_string(scratch.read_bytes())
