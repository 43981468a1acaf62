"""Random graphs made of the shapes that the rules look for, and of near misses."""

import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper

END = 2**63 - 1
CASTS = ["float16", "float64", "int32", "int64", "int8", "bool", "float32"]


class RandomGraph:
    """Every piece takes a float tensor and gives one. It knows their shapes for the sizes that it is built for."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick([9, 10, 11, 13, 15, 17, 18, 20, 23])
        self.nodes, self.weights, self.count = [], [], 0
        self.shapes = {"x": tuple(self.pick([1, 2, 3, 4, 6]) for _ in range(self.pick([2, 2, 3, 4, 4])))}
        self.declared = [self.pick([size, size, f"n{axis}"]) for axis, size in enumerate(self.shapes["x"])]
        self.values = ["x"]
        self.has_slice = False
        self.may_be_empty = True
        """False where ONNX Runtime would leave a result unset: in a sum over nothing, or a Concat that does not fit."""
        self.grow("x", self.pick([2, 4, 7]))

    def grow(self, x, count):
        pieces = [getattr(self, name) for name in dir(self) if name.startswith("piece_")]
        piece = self.pick(pieces)
        for _ in range(count):
            piece = piece if self.chance(0.4) else self.pick(pieces)
            x = self.pick(self.values) if self.chance(0.15) else x
            if math.prod(self.shapes[x]) < 2000:
                x = piece(x, self.shapes[x]) or x
                self.values.append(x)
        return x

    def model(self):
        names = dict.fromkeys([self.values[-1], *(name for name in self.shapes if self.chance(0.08))])
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * len(self.shapes[name])) for name in names
        ]
        inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, self.declared)]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, self.weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", self.opset)])

    def feeds(self):
        """For the sizes that it was built for, and then for others, with which it may well fail."""
        may_be_one = self.may_be_empty or not self.has_slice
        for other in (None, 5, *[1] * may_be_one, *[0] * self.may_be_empty):
            pairs = zip(self.shapes["x"], self.declared, strict=True)
            shape = [
                other if other is not None and isinstance(name, str) and self.chance(0.6) else size
                for size, name in pairs
            ]
            yield {"x": self.normal(shape)}

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, share=0.5):
        return self.random.random() < share

    def normal(self, shape):
        return np.asarray(self.random.standard_normal(shape), np.float32)

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def const(self, value, dtype=np.float32):
        tensor = numpy_helper.from_array(np.asarray(value, dtype), self.name())
        if self.chance():
            return self.add("Constant", value=tensor)
        self.weights.append(tensor)
        return tensor.name

    def ints(self, value):
        return self.const(value, np.int64)

    def add(self, op, *inputs, shape=None, **attrs):
        self.has_slice |= op == "Slice"
        self.may_be_empty &= op not in ("Conv", "ConvTranspose", "Gemm", "MatMul")
        self.nodes.append(helper.make_node(op, inputs, [name := self.name()], **attrs))
        if shape is not None:
            self.shapes[name] = tuple(shape)
        return name

    def with_axes(self, op, x, axes, since=13, **rest):
        if self.opset >= since:
            return self.add(op, x, self.ints(axes), **rest)
        return self.add(op, x, axes=axes, **rest)

    def axis(self, axis, rank):
        return int(axis - rank if self.opset >= 11 and self.chance() else axis)

    def broadcastable(self, shape):
        return [1] * self.chance(0.15) + [self.pick([1, 1, size]) for size in shape[self.pick([0, 0, 1, 9]) :]]

    def binary(self, op, x, constant):
        operands = [x, self.const(constant)]
        shape = np.broadcast_shapes(self.shapes[x], np.shape(constant))
        return self.add(op, *operands[:: -1 if op in ("Add", "Mul") and self.chance() else 1], shape=shape)

    def size_of(self, x, axis):
        return self.with_axes("Unsqueeze", self.add("Gather", self.add("Shape", x), self.ints(axis)), [0])

    def piece_unary(self, x, shape):
        return self.add(self.pick(["Identity", "Dropout", "Relu", "Neg", "Abs", "Tanh"]), x, shape=shape)

    def piece_twins(self, x, shape):
        twins = [
            self.add("LeakyRelu", x, shape=shape, **self.pick([{}, {"alpha": 0.01}, {"alpha": 0.5}])) for _ in "ab"
        ]
        return self.add("Add", *twins, shape=shape)

    def piece_arithmetic(self, x, shape):
        op = self.pick(["Add", "Sub", "Mul", "Div"])
        return self.binary(
            op, x, np.full(self.broadcastable(shape), self.pick([0, -0.0, 1] if op < "B" or op == "Sub" else [1, 2]))
        )

    def piece_cast(self, x, shape):
        # From whole numbers, so that rounding in the rest of the graph cannot tip a result over.
        value = self.add("Cast", self.add("Shape", x), to=TensorProto.FLOAT)
        value = self.add("Mul", value, self.const(self.pick([0.5, -1.25, 1, 20.1])))
        for dtype in [*(self.pick(CASTS) for _ in range(self.pick([1, 2, 3]))), "float32"]:
            value = self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
        return self.add("Add", x, self.add("ReduceSum", value, keepdims=0), shape=shape)

    def piece_transpose(self, x, shape):
        perm = self.random.permutation(len(shape)).tolist()
        if not shape or self.chance(0.3):
            return self.add("Transpose", x, shape=shape[::-1])
        return self.add("Transpose", x, perm=perm, shape=[shape[axis] for axis in perm])

    def piece_reshape(self, x, shape):
        cut = self.pick(range(len(shape) + 1))
        result = self.pick(
            [[*shape[:cut], math.prod(shape[cut:])], [math.prod(shape[:cut]), *shape[cut:]], shape[::-1], shape]
        )
        if not result or 0 in shape:
            return None
        parts, open_axis = [], self.pick(range(2 * len(result)))
        for axis, size in enumerate(result):
            ways = [lambda size=size: self.ints([size])]
            ways += [lambda: self.ints([0])] * (shape[axis : axis + 1] == (size,))
            ways += [lambda other=other: self.size_of(x, other) for other in range(len(shape)) if shape[other] == size]
            parts.append(self.ints([-1]) if axis == open_axis else self.pick(ways)())
        return self.add("Reshape", x, self.add("Concat", *parts, axis=0), shape=result)

    def piece_view(self, x, shape):
        ones, cut = [axis for axis, size in enumerate(shape) if size == 1], self.pick(range(len(shape) + 1))
        if ones and self.chance():
            axis = self.pick(ones)
            return self.with_axes("Squeeze", x, [self.axis(axis, len(shape))], shape=shape[:axis] + shape[axis + 1 :])
        if self.chance(0.25) and shape:
            return self.add("Flatten", x, axis=cut, shape=[math.prod(shape[:cut]), math.prod(shape[cut:])])
        return self.with_axes("Unsqueeze", x, [self.axis(cut, len(shape) + 1)], shape=(*shape[:cut], 1, *shape[cut:]))

    def piece_slice(self, x, shape):
        if not shape:
            return None
        axis, step = self.pick(range(len(shape))), self.pick([1, 1, 1, 2, -1]) if self.opset >= 10 else 1
        bounds = [([0, 0, 1, -1, -2], [END, END, 2, -1, 7, shape[axis]]), ([-1, 1, 9], [-END, 0, -3])][step < 0]
        start, end = map(self.pick, bounds)
        result = (*shape[:axis], len(range(shape[axis])[start:end:step]), *shape[axis + 1 :])
        if self.opset < 10:
            return self.add("Slice", x, starts=[start], ends=[end], axes=[axis], shape=result)
        lists = [self.ints([number]) for number in (start, end, self.axis(axis, len(shape)), step)]
        if end == shape[axis] and step > 0 and self.chance():
            lists[1] = self.size_of(x, axis)
        return self.add("Slice", x, *lists, shape=result)

    def piece_concat(self, x, shape):
        if not shape:
            return None
        axis = self.pick([0, len(shape) - 1])
        extra = self.pick([0, 0, 2])
        others = self.pick([[], [x], [self.const(self.normal((*shape[:axis], extra, *shape[axis + 1 :])))]])
        self.may_be_empty &= others in ([], [x])
        size = shape[axis] + (0 if not others else shape[axis] if others == [x] else extra)
        return self.add(
            "Concat", x, *others, axis=self.axis(axis, len(shape)), shape=(*shape[:axis], size, *shape[axis + 1 :])
        )

    def piece_expand(self, x, shape):
        target = [self.pick([1, 2]) if size == 1 else self.pick([1, size]) for size in (1,) * self.chance(0.3) + shape]
        if self.chance(0.3):
            return self.add("Expand", x, self.add("Shape", x), shape=shape)
        return self.add("Expand", x, self.ints(target), shape=np.broadcast_shapes(shape, target))

    def piece_window(self, x, shape):
        if len(shape) not in (3, 4) or 0 in shape:
            return None
        count = len(shape) - 2
        if self.chance(0.7):
            before, after = (
                [0, self.chance(0.1), *(self.pick([0, 1, 1, 2, -1 * (size > 2)]) for size in shape[2:])] for _ in "ab"
            )
            shape = tuple(map(sum, zip(shape, before, after, strict=True)))
            pads, value = [int(pad) for pad in before + after], self.pick([0.0, 0.0, 0.0, 1.0])
            x = (
                self.add("Pad", x, self.ints(pads), self.const(value), shape=shape)
                if self.opset >= 11
                else self.add("Pad", x, pads=pads, value=value, shape=shape)
            )
        kernel = [min(size, self.pick([1, 2, 3, 3])) for size in shape[2:]]
        pads, stride = [self.pick([0, 0, size > 1]) * 1 for size in kernel * 2], self.pick([1, 1, 2])
        attrs = {"kernel_shape": kernel, "pads": pads, "strides": [stride] * count}
        spans = [shape[2 + axis] + pads[axis] + pads[axis + count] - kernel[axis] for axis in range(count)]
        spatial, op = (
            [span // stride + 1 for span in spans],
            self.pick(["Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool"]),
        )
        if op.endswith("Pool"):
            attrs |= {"count_include_pad": self.pick([0, 1])} if op == "AveragePool" else {}
            return self.add(op, x, shape=(*shape[:2], *spatial), **attrs)
        group = self.pick([1, shape[1], 2 if shape[1] % 2 == 0 else 1])
        channels = group * self.pick([1, 2, 3])
        weight = (channels, shape[1] // group, *kernel)
        if op == "ConvTranspose":
            weight, attrs["pads"] = (shape[1], channels // group, *kernel), [0] * 2 * count
            spatial = [(size - 1) * stride + reach for size, reach in zip(shape[2:], kernel, strict=True)]
        operands = [self.const(self.normal(each)) for each in [weight, channels][: self.pick([1, 2])]]
        return self.after_layer(self.add(op, x, *operands, group=group, shape=(shape[0], channels, *spatial), **attrs))

    def piece_product(self, x, shape):
        if len(shape) < 2 or 0 in shape:
            return None
        width = self.pick([1, 2, 3])
        if len(shape) > 2 or self.chance():
            return self.after_layer(
                self.add("MatMul", x, self.const(self.normal((shape[-1], width))), shape=(*shape[:-1], width))
            )
        attrs = {
            "transA": self.pick([0, 1]),
            "transB": self.pick([0, 1]),
            "alpha": self.pick([1.0, 0.5]),
            "beta": self.pick([1.0, 0.0, 2.0]),
        }
        rows, depth = shape[:: -1 if attrs["transA"] else 1]
        operands = [
            (width, depth) if attrs["transB"] else (depth, width),
            self.pick([(), (width,), (rows, 1), (rows, width)]),
        ]
        operands = [self.const(self.normal(each)) for each in operands[: 2 if self.opset < 11 else self.pick([1, 2])]]
        return self.after_layer(self.add("Gemm", x, *operands, shape=(rows, width), **attrs))

    def after_layer(self, x):
        for _ in range(self.pick([1, 2, 3])):
            shape = self.shapes[x]
            if self.chance(0.35):
                statistics = [self.const(np.abs(self.normal(shape[1])) + 0.2) for _ in range(4)]
                x = self.add("BatchNormalization", x, *statistics, shape=shape, **self.pick([{}, {"epsilon": 0.3}]))
            else:
                sizes = self.pick([(shape[1], *[1] * (len(shape) - 2)), self.broadcastable(shape)])
                x = self.binary(self.pick(["Add", "Add", "Mul", "Sub", "Div"]), x, np.abs(self.normal(sizes)) + 0.5)
        return x

    def piece_normalization(self, x, shape):
        if not shape or 0 in shape:
            return None
        axes = self.pick([[len(shape) - 1], [len(shape) - 1], list(range(len(shape)))[-2:], [0]])
        reduced = [1 if axis in axes else size for axis, size in enumerate(shape)]
        if self.chance(0.6):
            x = self.add("Sub", x, self.with_axes("ReduceMean", x, axes, 18, shape=reduced), shape=shape)
        square = self.add("Mul", x, x, shape=shape) if self.chance() else self.binary("Pow", x, self.pick([2, 2, 4]))
        variance = self.binary("Add", self.with_axes("ReduceMean", square, axes, 18, shape=reduced), 0.25)
        deviation = self.add("Sqrt", variance, shape=reduced)
        x = (
            self.add("Div", x, deviation, shape=shape)
            if self.chance()
            else self.add("Mul", self.add("Reciprocal", deviation), x, shape=shape)
        )
        for op in ("Mul", "Add")[self.pick([0, 0, 1]) : self.pick([1, 2, 2])]:
            x = self.binary(op, x, self.normal(self.pick([shape[axes[0] :], self.broadcastable(shape)])))
        return x

    def piece_activation(self, x, shape):
        if self.chance(0.3):
            return self.add(
                "Mul", x, self.add("HardSigmoid", x, shape=shape, **self.pick([{}, {"alpha": 1 / 6}])), shape=shape
            )
        curve = self.add("Erf", self.binary("Div", x, self.pick([2**0.5, 2**0.5, 1.4])), shape=shape)
        product = self.add("Mul", x, self.binary("Add", curve, 1), shape=shape)
        return self.binary("Mul", product, np.full(self.pick([(), (), (1,), (1,) * 5]), 0.5))

    def piece_branch(self, x, shape):
        if not shape or 0 in shape:
            return None
        condition = self.add(
            "Equal",
            self.add("Cast", self.size_of(x, 0), to=TensorProto.INT32),
            self.const([shape[0] + self.chance()], np.int32),
        )
        outer, branches = (self.nodes, self.weights, dict(self.shapes), self.values), {}
        for name in ("then_branch", "else_branch"):
            self.nodes, self.weights, self.shapes, self.values = [], [], dict(outer[2]), [x]
            total = self.add("ReduceSum", self.add("Abs", self.grow(x, 2)), keepdims=0)
            result = helper.make_tensor_value_info(self.add("Add", x, self.add("Tanh", total)), TensorProto.FLOAT, None)
            branches[name] = helper.make_graph(self.nodes, name, [], [result], self.weights)
        self.nodes, self.weights, self.shapes, self.values = outer
        return self.add("If", condition, shape=shape, **branches)
