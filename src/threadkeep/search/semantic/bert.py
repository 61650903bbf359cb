"""Running a BERT encoder from its safetensors file, as an 8-bit ONNX graph that is built on loading.

Every publisher provides safetensors, and few provide ONNX. This needs neither PyTorch nor a third
party's conversion.
"""

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

from threadkeep.base.model import Json
from threadkeep.search.semantic.embedder import Floats
from threadkeep.search.semantic.files import ModelFiles

_FUSED = "com.microsoft"
_MOST_TOKENS = 256


class Bert:
    """An encoder. `weights` keeps those that lie outside the graph: the embeddings and any head."""

    def __init__(self, files: ModelFiles) -> None:
        config = files.config_values
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"its type is {config.get('model_type')}")
        self._tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        self._truncation = Truncation(max_length=min(_MOST_TOKENS, config["max_position_embeddings"]))
        self.weights = {
            name.removeprefix("bert."): np.asarray(value, np.float32)
            for name, value in load_file(files.weights).items()
        }
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The agent that asks needs the other cores.
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        graph = _Graph(self.weights, config).serialized()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def states(self, text: str | tuple[str, str]) -> Floats:
        """A row for each token. One text at a time wastes nothing on padding."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        embedded = (
            self.weights["embeddings.word_embeddings.weight"][tokens.ids]
            + self.weights["embeddings.token_type_embeddings.weight"][tokens.type_ids]
            + self.weights["embeddings.position_embeddings.weight"][: len(tokens)]
        )
        return np.asarray(self._session.run(None, {"tokens": embedded[None]})[0][0])


class _Graph:
    """Takes the weights that it uses out of `weights`."""

    def __init__(self, weights: dict[str, Floats], config: Json) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def serialized(self) -> bytes:
        states = self._norm("tokens", "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{number}")
        shape: list[int | str] = [1, "length", self._config["hidden_size"]]
        first, last = (
            helper.make_tensor_value_info(end, TensorProto.FLOAT, shape) for end in ("tokens", states)
        )
        graph = helper.make_graph(self._nodes, "bert", [first], [last], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def _layer(self, states: str, layer: str) -> str:
        views = [self._dense(states, f"{layer}.attention.self.{view}") for view in ("query", "key", "value")]
        attended = self._node(
            "MultiHeadAttention", views, _FUSED, num_heads=self._config["num_attention_heads"]
        )
        states = self._output(attended, states, f"{layer}.attention.output")
        wide = self._node("Gelu", [self._dense(states, f"{layer}.intermediate.dense")], _FUSED)
        return self._output(wide, states, f"{layer}.output")

    def _output(self, states: str, residual: str, name: str) -> str:
        return self._norm(self._node("Add", [self._dense(states, f"{name}.dense"), residual]), name)

    def _norm(self, states: str, name: str) -> str:
        terms = [self._constant(self._weights.pop(f"{name}.LayerNorm.{term}")) for term in ("weight", "bias")]
        return self._node("LayerNormalization", [states, *terms], epsilon=self._config["layer_norm_eps"])

    def _dense(self, states: str, name: str) -> str:
        weight, bias = self._weights.pop(f"{name}.weight").T, self._weights.pop(f"{name}.bias")
        # Seven bits, because sums of eight-bit products overflow on processors without VNNI.
        scale = np.maximum(np.abs(weight).max(0), 1e-9) / 63
        terms = (np.rint(weight / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8), bias)
        return self._node("DynamicQuantizeMatMul", [states, *map(self._constant, terms)], _FUSED)

    def _constant(self, value: Json) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def _node(self, operation: str, inputs: list[str], domain: str = "", **attributes: Json) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, inputs, [output], domain=domain, **attributes))
        return output
