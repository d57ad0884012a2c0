"""Tiny real ONNX models whose results can be worked out by hand."""

import pytest

onnx = pytest.importorskip("onnx")


def write_model(path, shape, operator="Flatten", kind="FLOAT", **attributes):
    """One operator on one input. Flatten returns exactly what the model was fed."""
    helper, element = onnx.helper, getattr(onnx.TensorProto, kind)
    graph = helper.make_graph(
        [helper.make_node(operator, ["x"], ["y"], **attributes)],
        "tiny",
        [helper.make_tensor_value_info("x", element, shape)],
        [helper.make_tensor_value_info("y", element, None)],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path
