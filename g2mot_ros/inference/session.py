"""A model on the device that was asked for, run in batches."""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.inference.runtime import import_runtime, wheel_conflict

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
TENSORRT = "TensorrtExecutionProvider"

# `auto` leaves TensorRT out because it spends minutes building an engine.
_PROVIDERS = {"auto": (CUDA, CPU), "cpu": (CPU,), "cuda": (CUDA, CPU), "tensorrt": (TENSORRT, CUDA, CPU)}
_OPTIONS = {CPU: {}, CUDA: {"cudnn_conv_algo_search": "HEURISTIC"}, TENSORRT: {"trt_fp16_enable": True}}
_DTYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
_ALL_DTYPES = _DTYPES | {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(bool)": np.bool_}


class DeviceSettings(Settings):
    """The base of the settings of every plugin that runs a network."""

    device: Literal["auto", "cpu", "cuda", "tensorrt"] = setting("auto", "Where the network runs")
    threads: int = setting(1, "CPU threads for the network", low=1, high=256)


class InferenceSettings(DeviceSettings):
    batch: int = setting(32, "The most crops that the network takes at once", low=1, high=4096)


class Network:
    """A model with named inputs and outputs. Raises ValueError if it cannot run as asked.

    `gpu_model` is the same network in FP16, to be used instead on a GPU.
    """

    def __init__(self, model: Path, settings: DeviceSettings, gpu_model: Path | None = None) -> None:
        if not model.is_file():
            raise ValueError(f"the model {model} {'is not a file' if model.exists() else 'does not exist'}")
        self._model, self._settings, self._gpu_model = model, settings, gpu_model
        self._session = _open_on_device(model, gpu_model or model, settings)
        self._inputs = self._session.get_inputs()
        self.provider: str = self._session.get_providers()[0]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        # The size of each input's axes, or 0 where the model leaves one open.
        self.shapes: dict[str, list[int]] = {
            each.name: [size if isinstance(size, int) and size > 0 else 0 for size in each.shape]
            for each in self._inputs
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be copied or pickled, so a copy opens its own."""
        return type(self), (self._model, self._settings, self._gpu_model)

    def infer(self, offered: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> list[Any]:
        """These outputs. The model takes those of the offered inputs that it has, in its own types."""
        taken = (each for each in self._inputs if each.name in offered)
        fed = {each.name: np.ascontiguousarray(offered[each.name], _ALL_DTYPES.get(each.type)) for each in taken}
        try:
            return list(self._session.run(list(outputs), fed))
        except Exception as error:  # ONNX Runtime's errors share no other base
            shapes = ", ".join(str(each.shape) for each in fed.values())
            raise ValueError(f"the model {self._model} failed on an input of {shapes}: {_brief(error)}") from error


class Session(Network):
    """A network with one input, whose first axis is the batch."""

    def __init__(self, model: Path, settings: InferenceSettings, gpu_model: Path | None = None) -> None:
        super().__init__(model, settings, gpu_model)
        inputs = self._inputs
        if len(inputs) != 1 or not inputs[0].shape or inputs[0].type not in _DTYPES:
            found = ", ".join(f"{each.name}: {each.type} {each.shape}" for each in inputs)
            raise ValueError(f"the model {model} must take one batch of floats or bytes, but takes [{found}]")
        self._input = inputs[0].name
        self.dtype = np.dtype(_DTYPES[inputs[0].type])
        fixed_batch, *self.shape = self.shapes[self._input]
        self.batch: int = fixed_batch or settings.batch
        # GPU providers plan again for each new shape, which would stall a live frame.
        self._pads = bool(fixed_batch) or self.provider != CPU

    def run(self, rows: NDArray[Any], output: str = "") -> NDArray[Any]:
        """One output, by default the first, for one or more rows of input."""
        batches = (rows[first : first + self.batch] for first in range(0, len(rows), self.batch))
        return np.concatenate([self._run_batch(batch, output or self.outputs[0]) for batch in batches])

    def _run_batch(self, rows: NDArray[Any], output: str) -> NDArray[Any]:
        fed = np.resize(rows, (self.batch, *rows.shape[1:])) if self._pads else rows
        (result,) = self.infer({self._input: fed}, [output])
        if not isinstance(result, np.ndarray) or result.shape[:1] != fed.shape[:1]:
            raise ValueError(f"the output {output!r} of the model {self._model} does not have a row for each input")
        return result[: len(rows)]


def _open_on_device(model: Path, gpu_model: Path, settings: DeviceSettings) -> Any:
    runtime = import_runtime()
    if conflict := wheel_conflict():
        warnings.warn(conflict, stacklevel=1)
    wanted = _PROVIDERS[settings.device][0]
    if wanted == CPU:
        return _open(runtime, model, (CPU,), settings.threads)
    if wanted in runtime.get_available_providers():
        # A provider is listed as available even without its libraries, so only a session tells the truth.
        with redirect_stdout(io.StringIO()):
            if hasattr(runtime, "preload_dlls"):  # from 1.21, it finds a CUDA that pip installed
                runtime.preload_dlls()
            session = _open(runtime, gpu_model, _PROVIDERS[settings.device], settings.threads)
        got = session.get_providers()[0]
        if got == wanted or (settings.device == "auto" and gpu_model == model):
            return session
        libraries = f"CUDA {getattr(runtime, 'cuda_version', '')}".strip()
        libraries += ", cuDNN and TensorRT" if wanted == TENSORRT else " and cuDNN"
        cause = f"the session got {got}; onnxruntime {runtime.__version__} needs an NVIDIA GPU with {libraries}"
    else:
        cause = f"this build of onnxruntime {runtime.__version__} has no {wanted}"
    if settings.device == "auto":
        return _open(runtime, model, (CPU,), settings.threads)
    raise ValueError(f"device {settings.device!r} was asked for, but {conflict or cause}")


def _open(runtime: Any, model: Path, providers: tuple[str, ...], threads: int) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin, and take the cores that the rest of the robot needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    try:
        session = runtime.InferenceSession(str(model), options, [(name, _OPTIONS[name]) for name in providers])
    except Exception as error:
        raise ValueError(f"cannot load {model} as an ONNX model, so delete or replace it: {_brief(error)}") from error
    session.disable_fallback()  # or a failed run moves to the CPU unannounced
    return session


def _brief(error: Exception) -> str:
    return " ".join(str(error).split()).rpartition(" : ")[2][:400]
