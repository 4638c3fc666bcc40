"""Seeded networks made of the blocks that real ones have, joined in ways that no real one is."""

import numpy as np
from network import Network


class RandomNetwork(Network):
    """Each block takes a feature map and its (height, width), and returns another pair."""

    def __init__(self, seed):
        sizes = np.random.default_rng(seed).integers(4, 24, 2) * 2
        super().__init__(((1, 3, 3, 16)[seed % 4], *map(int, sizes)), seed)

    def width(self):
        return self.pick(1, 5, 8, 16, 24, 32, 40, 64, 85, 136)

    def activate(self, x, per_channel=True):
        node, number = self.node, self.constant

        def shifted():
            return self.relu6(node("Add", x, number(3)))

        def gate():
            return node("Add", node("Erf", node("Div", x, number(np.sqrt(2)))), number(1))

        return self.pick(
            lambda: x,
            lambda: self.relu(x),
            lambda: self.relu6(x),
            lambda: node(self.pick("Tanh", "Elu", "Selu", "Softplus"), x),
            lambda: node("Mul", x, node("Tanh", node("Softplus", x))),
            lambda: node("LeakyRelu", x, alpha=0.1),
            lambda: node(
                "PRelu", x, self.noise((self.channels[x], 1, 1) if per_channel else 1, 0.3)
            ),
            lambda: node("Mul", x, node("Sigmoid", x)),
            lambda: node("Mul", node("HardSigmoid", x), x),
            lambda: node("Div", node("Mul", x, shifted()), number(6)),
            lambda: node("Mul", x, node("Mul", shifted(), number(1 / 6))),
            lambda: node("Div", shifted(), number(5)),
            lambda: node("Mul", node("Mul", x, gate()), number(0.5)),
            lambda: node("Mul", node("Mul", x, number(0.5)), gate()),
        )()

    def normalize(self, x):
        n = self.channels[x]

        def batch_norm():
            variance = self.constant(self.random.uniform(0.5, 2, n))
            statistics = self.noise(n, 0.2, 1), self.noise(n, 0.2), self.noise(n, 0.2), variance
            return self.node("BatchNormalization", x, *statistics)

        def arithmetic():
            operand = self.noise(self.pick((), (n, 1, 1), (1, n, 1, 1)), 0.1, 1)
            if self.pick(True, False):
                return self.node(self.pick("Add", "Sub", "Mul"), operand, x)
            return self.node(self.pick("Add", "Sub", "Mul", "Div"), x, operand)

        return self.pick(lambda: x, batch_norm, arithmetic)()

    def layer(self, x, channels=None, kernel=None, **options):
        channels, kernel = channels or self.width(), kernel or self.pick(1, 1, 3, 3, 5)
        return self.activate(self.normalize(self.conv(x, channels, kernel, gain=1.5, **options)))

    def plain(self, x, size):
        return self.layer(x, dilation=self.pick(1, 1, 2)), size

    def strided(self, x, size):
        return self.layer(x, stride=2), tuple((n + 1) // 2 for n in size)

    def grouped(self, x, size):
        n = self.channels[x]
        groups = self.pick(n, n, np.gcd(n, 4).item(), n // np.gcd(n, 8).item())
        return self.layer(x, n * self.pick(1, 1, 2) if n < 100 else n, groups=groups), size

    def padded(self, x, size):
        pads = self.ints(0, 0, 0, 1, 0, 0, 2, 1)
        x = self.node("Pad", x, pads, self.constant(self.pick(0, 0, 1.5)))
        return self.layer(x, kernel=3, pad=0), size

    def residual(self, x, size):
        y = self.layer(self.layer(x), self.channels[x])
        return self.activate(self.node("Add", *self.pick((x, y), (y, x)))), size

    def excited(self, x, size):
        gate = self.conv(self.layer(self.node("GlobalAveragePool", x), kernel=1), self.channels[x])
        gate = self.node("Sigmoid", gate)
        y = self.node("Mul", *self.pick((x, gate), (gate, x)))
        return self.pick(lambda: y, lambda: self.layer(y), lambda: self.layer(y, kernel=1))(), size

    def branched(self, x, size):
        """Heads on one map, which may each have a depthwise filter."""
        kernel, is_filtered = self.pick(1, 3), self.pick(True, False)
        finish = self.pick(self.activate, self.relu, lambda y: y)
        heads = [self.conv(x, self.pick(1, 4, 10, 32), kernel) for _ in range(self.pick(2, 3, 4))]
        if is_filtered:
            heads = [self.conv(y, self.channels[y], 3, groups=self.channels[y]) for y in heads]
        return self.concat(*(finish(y) for y in heads[::-1])), size

    def dense(self, x, size):
        maps = [x]
        for _ in range(self.pick(2, 4)):
            stack = self.concat(*self.pick(maps, maps, maps, maps[::-1]))
            maps.append(self.conv(self.activate(self.normalize(stack)), self.pick(8, 16), 3))
        return self.concat(*maps), size

    def cross_stage(self, x, size):
        first, second = self.width(), self.width()
        a, b = self.split(self.layer(x, first + second), first, second)
        c = self.layer(b)
        parts = self.pick((a, b, c), (b, a, c), (c, a, b, c), (x, self.concat(c, a)))
        return self.layer(self.concat(*parts), kernel=1), size

    def shuffled(self, x, size):
        groups, width = self.pick(2, 2, 3), self.pick(3, 12, 29)
        x = self.concat(*(self.layer(x, width) for _ in range(groups)))
        x = self.node(
            "Reshape", x, self.ints(0, *self.pick((groups, width), (width, groups)), *size)
        )
        x = self.node("Transpose", x, perm=[0, 2, 1, 3, 4])
        x = self.node("Reshape", x, self.ints(0, groups * width, *size))
        kept, y = self.split(x, width, (groups - 1) * width)
        return self.pick(lambda: x, lambda: self.concat(kept, self.layer(y)))(), size

    def pooled(self, x, size):
        kernel = self.pick(3, 5)
        window = {"kernel_shape": [kernel] * 2, "pads": [kernel // 2] * 4}
        average = self.node("AveragePool", x, count_include_pad=self.pick(0, 1), **window)
        return self.layer(self.concat(x, self.node("MaxPool", x, **window), average)), size

    def enlarged(self, x, size):
        if max(size) > 24:
            return self.strided(x, size)
        channels, kernel = self.width(), self.pick(2, 4)
        weights = self.noise((self.channels[x], channels, kernel, kernel), self.channels[x] ** -0.5)
        window = {"strides": [2, 2], "pads": [kernel // 2 - 1] * 4}
        learnt = self.node("ConvTranspose", x, weights, channels=channels, **window)
        scales = self.constant([1, 1, 2, 2])
        resized = self.node("Resize", x, "", scales, mode=self.pick("nearest", "linear"))
        learnt = self.activate(self.normalize(learnt))
        parts = self.pick((learnt, resized), (resized, learnt), (learnt, resized, learnt))
        return self.layer(self.concat(*parts), kernel=self.pick(1, 1, 3)), (
            2 * size[0],
            2 * size[1],
        )

    def focused(self, x, size):
        if min(size) < 2:
            return x, size
        ends, axes, steps = self.ints(999, 999), self.ints(2, 3), self.ints(2, 2)
        if size[0] % 2 or size[1] % 2:
            ends = self.ints(size[0] // 2 * 2, size[1] // 2 * 2)
        starts = self.random.permutation([(0, 0), (0, 1), (1, 0), (1, 1)])
        phases = [self.node("Slice", x, self.ints(*start), ends, axes, steps) for start in starts]
        return self.layer(self.concat(*phases)), (size[0] // 2, size[1] // 2)

    def tokens(self, x):
        rows = self.node("Reshape", x, self.ints(0, self.channels[x], -1))
        return self.node("Transpose", rows, perm=[0, 2, 1])

    def normalize_rows(self, rows):
        node, n = self.node, self.channels[rows]
        scale, bias = self.noise(n, 0.1, 1), self.noise(n, 0.1)
        if self.pick(True, False, False):
            return node("LayerNormalization", rows, scale, bias)
        centered = node("Sub", rows, node("ReduceMean", rows, axes=[-1]))
        squares = node(*self.pick(("Pow", centered, self.constant(2)), ("Mul", centered, centered)))
        # Over more axes than the mean, it is no layer normalisation.
        variance = node("ReduceMean", squares, axes=self.pick([-1], [-1], [-1], [-2, -1]))
        deviation = node("Sqrt", node("Add", variance, self.constant(self.pick(1e-5, 0.1))))
        scaled = node("Mul", node("Div", centered, deviation), scale)
        return node("Add", scaled, bias) if self.pick(True, True, False) else scaled

    def attended(self, x, size):
        if size[0] * size[1] > 400:
            return self.strided(x, size)
        node, n = self.node, self.pick(12, 32)
        tokens = self.normalize_rows(self.tokens(self.conv(x, n)))
        query, key = (node("MatMul", tokens, self.noise((n, 16), 0.5 / n**0.5)) for _ in range(2))
        scores = node("MatMul", query, node("Transpose", key, perm=[0, 2, 1]))
        mixed = node("Add", tokens, node("MatMul", node("Softmax", scores), tokens))
        mixed = node("Transpose", mixed, perm=[0, 2, 1])
        return node("Reshape", mixed, self.ints(0, n, *size)), size

    def mixed(self, x, size):
        """A transformer's feed-forward half, on rows or on channels-last pixels."""
        node, n = self.node, self.pick(12, 32)

        def linear(rows, outputs):
            weights = self.noise((self.channels[rows], outputs), self.channels[rows] ** -0.5)
            product = node("MatMul", rows, weights, channels=outputs)
            bias = self.noise(self.pick(outputs, outputs, 1), 0.3)
            operands = self.pick((), (bias, product), (product, bias))
            return node("Add", *operands) if operands else product

        x = self.conv(x, n)
        rows = self.pick(self.tokens, lambda x: node("Transpose", x, perm=[0, 2, 3, 1]))(x)
        y = linear(self.activate(linear(rows, self.width()), per_channel=False), n)
        y = node("Add", *self.pick((rows, y), (y, rows)))
        y = node("Reshape", self.activate(y, per_channel=False), self.ints(0, *size, n))
        return node("Transpose", y, perm=[0, 3, 1, 2]), size

    def selected(self, x, size):
        x = self.node("Reshape", self.conv(x, 24), self.ints(0, 3, 8, *size), channels=8)
        parts = [self.node("Gather", x, self.constant(i, np.int64), axis=1) for i in (0, 1, -1)]
        return self.node(
            "Add", self.node("Mul", parts[0], self.node("Tanh", parts[1])), parts[2]
        ), size

    def foreign(self, x, size):
        """An operator that only the reference kernels have."""
        return self.node("Softsign", x), size

    def head(self, maps):
        def detections():
            joined = self.node("Concat", *(self.tokens(self.conv(x, 7)) for x in maps), axis=1)
            return self.pick(self.activate_rows, lambda rows: rows)(joined)

        def classes():
            pooled = self.node("ReduceMean", maps[-1], axes=[2, 3], keepdims=0)
            weights = self.noise((10, self.channels[pooled]), 0.3)
            return self.node("Gemm", pooled, weights, self.noise(10), transB=1, alpha=0.5)

        def sums():
            return self.node("ReduceSum", maps[-1], self.ints(self.pick(1, 2, 3)))

        return self.pick(detections, classes, sums, lambda: maps[-1])()

    def activate_rows(self, rows):
        return self.node("Transpose", self.node("Sigmoid", rows), perm=[0, 2, 1])

    def generate(self):
        blocks = [self.plain, self.strided, self.grouped, self.padded, self.residual, self.excited]
        blocks += [self.cross_stage, self.shuffled, self.pooled, self.enlarged, self.focused]
        blocks += [self.branched, self.dense, self.mixed, self.selected]
        x, size, maps = "input", self.shape[1:], []
        for _ in range(self.random.integers(2, 7)):
            x, size = self.pick(*blocks, self.attended, self.foreign)(x, size)
            maps.append(x)
        outputs = [self.head(maps[-3:]), self.pick(*maps)]
        return self.finish(*dict.fromkeys(outputs))
