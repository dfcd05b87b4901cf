"""The cases of networks.py. Each gives PyTorch's call and ours, on the same random halves."""

import functools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch._inductor.config
import torch.nn.functional as functional
import torchvision
from torch.nn.attention import SDPBackend, sdpa_kernel

import anywarp as aw

Run = Callable[[], Any]
CUDNN = f"cuDNN {torch.backends.cudnn.version()}"


@dataclass
class Contest:
    peer: str
    theirs: Run
    #: Puts the inputs on the current device, and gives our call.
    prepare: Callable[[], Run]
    #: The result, where the peer is only a yardstick.
    expected: Run | None = None
    #: A whole network is one call, and records its own graph.
    is_network: bool = False


Case = tuple[str, Callable[[], Contest]]


def normal(*shape: int, scale: float = 1, dtype: torch.dtype = torch.half) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype) * scale


def channels_last(x: torch.Tensor) -> torch.Tensor:
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def ours(tensor: torch.Tensor) -> aw.Array:
    """A copy on the current device, with its axes in the same order in memory."""
    order = sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis))
    copy = aw.asarray(tensor.permute(order).contiguous().cpu().numpy())
    return copy.transpose([order.index(axis) for axis in range(tensor.dim())])


@dataclass(frozen=True)
class Layer:
    """A convolution of square images, whose padding is half its window."""

    batch: int
    side: int
    channels: int
    filters: int
    window: int
    stride: int = 1
    groups: int = 1

    def __str__(self) -> str:
        filters = "depthwise" if self.groups > 1 else self.filters
        stride = f"-s{self.stride}" if self.stride > 1 else ""
        return f"f16/n{self.batch}/{self.side}x{self.side}/{self.channels}-{filters}-k{self.window}{stride}"

    def operands(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight = normal(self.filters, self.channels // self.groups, self.window, self.window, scale=0.05)
        return channels_last(normal(self.batch, self.channels, self.side, self.side)), channels_last(weight)

    def forward(self) -> Contest:
        x, weight = self.operands()
        options = None, self.stride, self.window // 2, 1, self.groups
        return Contest(
            CUDNN,
            lambda: functional.conv2d(x, weight, *options),
            lambda: functools.partial(aw.nn.Convolution(ours(weight), *options), ours(x)),
        )

    def backward(self, which: int) -> Contest:
        """The gradient of the input is number 0, and that of the weights number 1."""
        x, weight = self.operands()
        stride, padding = [self.stride] * 2, [self.window // 2] * 2
        grad = channels_last(normal(*functional.conv2d(x, weight, None, stride, padding).shape, scale=0.05))
        wanted = [number == which for number in range(3)]

        def prepare() -> Run:
            operands = ours(grad), ours(x), ours(weight)
            return lambda: aw.nn.conv2d_backward(*operands, stride, padding, output_mask=wanted)[which]

        arguments = grad, x, weight, None, stride, padding, [1, 1], False, [0, 0], 1, wanted
        return Contest(CUDNN, lambda: torch.ops.aten.convolution_backward(*arguments)[which], prepare)


def drawn_convolution(draw: random.Random) -> Case:
    """Any rank, type and layout, with 0.1 to 100 GFLOP."""
    while True:
        rank, window, stride = draw.choice([1, 2, 2, 2, 3]), draw.choice([1, 3, 3, 5]), draw.choice([1, 1, 2])
        channels, filters = (draw.choice([16, 24, 40, 64, 96, 160, 256, 320, 512]) for _ in range(2))
        groups = draw.choice([1, 1, 1, 1, 8, channels])
        filters = channels if groups == channels else filters
        shape = [draw.choice([1, 2, 8, 32]), channels]
        shape += [draw.randint(4, (8000, 200, 40)[rank - 1]) for _ in range(rank)]
        if 1e8 < 2 * math.prod(shape) * filters / groups * window**rank < 1e11 and math.prod(shape) < 1e8:
            break
    kind = draw.choice(["f16", "f16", "f32", "tf32"])
    transposed, is_last = draw.random() < 0.2, draw.random() < 0.7

    def make() -> Contest:
        dtype = torch.half if kind == "f16" else torch.float
        planes = (channels, filters // groups) if transposed else (filters, channels // groups)
        x, weight = normal(*shape, dtype=dtype), normal(*planes, *[window] * rank, scale=0.05, dtype=dtype)
        x, weight = (channels_last(x), channels_last(weight)) if is_last else (x, weight)
        options: dict[str, Any] = {"stride": stride, "padding": window // 2, "groups": groups}
        torch.backends.cudnn.allow_tf32 = kind == "tf32"
        theirs = getattr(functional, f"conv{'_transpose' * transposed}{rank}d")

        def prepare() -> Run:
            layer = aw.nn.Convolution(ours(weight), **options, transposed=transposed, tf32=kind == "tf32")
            return functools.partial(layer, ours(x))

        return Contest(CUDNN, lambda: theirs(x, weight, **options), prepare)

    form = f"{filters}-k{window}-s{stride}-g{groups}{'-transposed' * transposed}{'' if is_last else '-first'}"
    return f"drawn/conv/{kind}/{'x'.join(map(str, shape))}/{form}", make


def drawn_attention(draw: random.Random) -> Case:
    keys, depth = draw.choice([77, 197, 512, 1500, 3000]), draw.choice([32, 64, 64, 80, 128, 128, 256])
    batch, groups, group = draw.choice([1, 4, 16]), draw.choice([2, 4, 8]), draw.choice([1, 1, 4])
    queries = draw.choice([1, 1024, keys, keys])
    causal = queries == keys and draw.random() < 0.5
    name = f"drawn/attention/f16/b{batch}-h{groups * group}-kv{groups}-{queries}x{keys}-d{depth}{'-causal' * causal}"
    return name, functools.partial(attention, batch, groups * group, groups, queries, keys, depth, causal)


def attention(batch: int, heads: int, groups: int, queries: int, keys: int, depth: int, causal: bool) -> Contest:
    shapes = (heads, queries), (groups, keys), (groups, keys)
    operands = [normal(batch, *shape, depth) for shape in shapes]
    options: dict[str, Any] = {"is_causal": causal, "enable_gqa": heads != groups}

    def theirs() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(*operands, **options)

    attend: Callable[..., Any] = aw.nn.scaled_dot_product_attention
    return Contest(CUDNN, theirs, lambda: functools.partial(attend, *map(ours, operands), **options))


def softmax() -> Contest:
    x = normal(32768, 4096)
    return Contest("device copy", x.clone, lambda: functools.partial(aw.nn.softmax, ours(x), -1), lambda: x.softmax(-1))


def layer_norm() -> Contest:
    x, weight, bias = normal(32768, 4096), normal(4096), normal(4096)
    return Contest(
        "device copy",
        x.clone,
        lambda: functools.partial(aw.nn.layer_norm, ours(x), 4096, ours(weight), ours(bias)),
        lambda: functional.layer_norm(x, (4096,), weight, bias),
    )


def network(module: torch.nn.Module, inputs: dict[str, torch.Tensor], path: Path) -> Contest:
    """Exports it unless the file is there, which must then come from the same seed."""
    tensors = tuple(inputs.values())
    if not path.exists():
        torch.onnx.export(module, tensors, path, input_names=list(inputs), output_names=["y"], verbose=False)
    with torch._inductor.config.patch(freezing=True):
        compiled = torch.compile(module, dynamic=False)
        compiled(*tensors)

    def prepare() -> Run:
        model, arrays = aw.Model(path), {name: ours(tensor) for name, tensor in inputs.items()}
        return lambda: model(arrays)["y"]

    peer = f"torch.compile {torch.__version__.split('+')[0]} in a CUDA graph"
    return Contest(peer, lambda: compiled(*tensors), prepare, is_network=True)


def resnet50(batch: int, folder: Path) -> Contest:
    module = torchvision.models.resnet50().eval().cuda().half().to(memory_format=torch.channels_last)
    return network(module, {"x": channels_last(normal(batch, 3, 224, 224))}, folder / f"resnet50-n{batch}.onnx")


def bert(batch: int, tokens: int, folder: Path) -> Contest:
    """Each sentence has a length of its own, and a mask hides the rest."""
    import transformers

    class Encoder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.bert = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
            return self.bert(input_ids=ids, attention_mask=mask).last_hidden_state

    ids = torch.randint(30000, (batch, tokens), device="cuda")
    mask = (torch.arange(tokens) < torch.randint(tokens // 2, tokens + 1, (batch, 1))).long().cuda()
    return network(Encoder().eval().cuda().half(), {"ids": ids, "mask": mask}, folder / f"bert-n{batch}x{tokens}.onnx")


def layers_of(module: torch.nn.Module, batch: int) -> list[Layer]:
    """Each distinct convolution, as it meets images of 224 x 224."""
    found: dict[Layer, None] = {}

    def note(conv: Any, inputs: Any) -> None:
        sizes = conv.in_channels, conv.out_channels, conv.kernel_size[0], conv.stride[0], conv.groups
        found[Layer(batch, inputs[0].shape[-1], *sizes)] = None

    for child in module.modules():
        if isinstance(child, torch.nn.Conv2d):
            child.register_forward_pre_hook(note)
    module.eval()(torch.zeros(1, 3, 224, 224))
    return list(found)


def cases(folder: Path, seed: int) -> Iterator[Case]:
    partial = functools.partial
    middle = Layer(64, 28, 128, 128, 3)
    for layer in (
        Layer(64, 56, 64, 64, 3),
        Layer(64, 56, 64, 256, 1),
        middle,
        Layer(64, 14, 256, 256, 3),
        Layer(64, 7, 512, 512, 3),
        Layer(64, 224, 3, 64, 7, stride=2),
        Layer(1, 14, 256, 256, 3),
        Layer(64, 56, 144, 144, 3, groups=144),
    ):
        yield f"conv/{layer}", layer.forward
    yield f"conv-data-gradient/{middle}", partial(middle.backward, 0)
    yield f"conv-weight-gradient/{middle}", partial(middle.backward, 1)
    yield "attention/f16/b4-h16-4096-d128", partial(attention, 4, 16, 16, 4096, 4096, 128, False)
    yield "attention/f16/b4-h16-4096-d128-causal", partial(attention, 4, 16, 16, 4096, 4096, 128, True)
    yield "attention/f16/b16-h12-1024-d64-causal", partial(attention, 16, 12, 12, 1024, 1024, 64, True)
    yield "attention/f16/b16-h32-kv8-1x8192-d128", partial(attention, 16, 32, 8, 1, 8192, 128, False)
    yield "softmax/f16/32768x4096", softmax
    yield "layer-norm/f16/32768x4096", layer_norm
    yield "resnet50/f16/n1", partial(resnet50, 1, folder)
    yield "resnet50/f16/n64", partial(resnet50, 64, folder)
    yield "bert-base/f16/n32x128", partial(bert, 32, 128, folder)
    for name in "resnet50", "mobilenet_v2":
        for layer in layers_of(torchvision.models.get_model(name), 64):
            yield f"layers/{name}/{layer}", layer.forward
    draw = random.Random(seed)
    yield from (drawn_convolution(draw) for _ in range(30))
    yield from (drawn_attention(draw) for _ in range(12))
