"""The network in torch, for training. olgm/acoustic/phones/onnx_graph.py is the same in ONNX."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from olgm.acoustic.phones.sizes import Size
from olgm.acoustic.phones.weights import HEAD_BLOCKS, HEAD_KERNEL, PHONES

RANK = 64


def initial_parameters(size: Size, encoder: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Adapters that change nothing yet, and a random head."""

    def matrix(inputs: int, outputs: int) -> Tensor:
        return torch.randn(inputs, outputs) / (3 * inputs) ** 0.5

    parameters, width = {}, size.head_width
    for name, value in encoder.items():
        if value.ndim == 1:
            parameters[f"{name}.shift"] = torch.zeros(value.shape)
        elif name != "positions":
            parameters[f"{name}.down"] = matrix(len(value), RANK)
            parameters[f"{name}.up"] = torch.zeros(RANK, value.shape[1])
    shapes = {str(block): (HEAD_KERNEL * width, width) for block in range(HEAD_BLOCKS)}
    shapes["in"] = len(size.tapped) * size.encoder.width, width
    shapes["out"] = width, size.splits * len(PHONES)
    for name, (inputs, outputs) in shapes.items():
        parameters[f"head.{name}.weight"] = matrix(inputs, outputs)
        parameters[f"head.{name}.bias"] = torch.zeros(outputs)
    return {name: value.requires_grad_() for name, value in parameters.items()}


def log_probabilities(
    size: Size, encoder: Mapping[str, Tensor], trained: Mapping[str, Tensor], spectra: Tensor
) -> Tensor:
    """From (clips, spectra, bands) to (clips, frames, phones).

    The adapters stay apart from the encoder's matrices, which then need no gradient.
    """

    def vector(name: str) -> Tensor | None:
        return encoder[name] + trained[f"{name}.shift"] if name in encoder else trained.get(name)

    def linear(x: Tensor, name: str) -> Tensor:
        rows, matrix, bias = x.flatten(0, 1), f"{name}.weight", vector(f"{name}.bias")
        if matrix in trained:
            return torch.addmm(bias, rows, trained[matrix]).unflatten(0, x.shape[:2])
        rows = rows.to(encoder[matrix].dtype)
        # The bias rides on the second adapter, which spares two passes over the output.
        narrow = functional.pad(rows @ trained[f"{matrix}.down"], (0, 2), value=0.5)
        change = narrow @ torch.cat([trained[f"{matrix}.up"], bias.expand(2, -1)])
        return change.addmm_(rows, encoder[matrix]).unflatten(0, x.shape[:2])

    def convolve(x: Tensor, name: str, kernel: int, stride: int = 1) -> Tensor:
        padded = functional.pad(x, (0, 0, kernel // 2, kernel // 2))
        taps = [padded[:, tap : tap + x.shape[1] : stride] for tap in range(kernel)]
        return functional.gelu(linear(torch.cat(taps, -1), name))

    def norm(x: Tensor, name: str = "") -> Tensor:
        scale, bias = vector(f"{name}.weight"), vector(f"{name}.bias")
        return functional.layer_norm(x, x.shape[-1:], scale, bias)

    x = convolve(convolve(spectra, "conv1", 3), "conv2", 3, stride=2)
    x = x.unflatten(1, (-1, 2)).mean(2)
    x = x + encoder["positions"][: x.shape[1]]
    tapped = []
    for layer in range(size.encoder.layers):
        qkv = linear(norm(x, f"{layer}.attention_norm"), f"{layer}.qkv")
        q, k, v = qkv.unflatten(-1, (3, size.encoder.heads, -1)).permute(2, 0, 3, 1, 4)
        # On a processor, the gradient of torch's own attention takes five times as long.
        attended = (q / q.shape[-1] ** 0.5 @ k.mT).softmax(-1) @ v
        x = x + linear(attended.transpose(1, 2).flatten(2), f"{layer}.out")
        expanded = functional.gelu(linear(norm(x, f"{layer}.mlp_norm"), f"{layer}.expand"))
        x = x + linear(expanded, f"{layer}.contract")
        if layer in size.tapped:
            tapped.append(norm(x))
    x = linear(torch.cat(tapped, -1), "head.in")
    for block in range(HEAD_BLOCKS):
        x = x + convolve(norm(x), f"head.{block}", HEAD_KERNEL)
    return linear(norm(x), "head.out").float().reshape(len(x), -1, len(PHONES)).log_softmax(-1)
