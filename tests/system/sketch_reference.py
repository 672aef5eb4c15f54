"""Sketches by their definition, in NumPy, with a list of every rank's block for each name."""

import ast
import itertools

import numpy as np

FUNCTIONS = {**vars(np), "min": lambda x, **how: np.min(x, initial=np.inf, **how),
             "max": lambda x, **how: np.max(x, initial=-np.inf, **how)}
MOVEMENTS = ("split", "shift", "take", "reduce", "join", "size")


class Reference(ast.NodeTransformer):
    def __init__(self, grid, **values):
        self.grid, self.axes = grid, list(grid)
        self.points = list(itertools.product(*map(range, grid.values())))
        self.names = {name: [value] * len(self.points) for name, value in values.items()}
        self.names |= {axis: [point[k] for point in self.points] for k, axis in enumerate(grid)}

    def run(self, program):
        """Returns rank 0's last value."""
        return self.statements(ast.parse(program).body)[0]

    def statements(self, body):
        for one in body:
            if isinstance(one, ast.For):
                for counter in range(*(self.value(bound)[0] for bound in one.iter.args)):
                    self.names[one.target.id] = [counter] * len(self.points)
                    self.statements(one.body)
            elif isinstance(one, ast.AugAssign):
                self.names[one.target.id] = self.value(ast.BinOp(one.target, one.op, one.value))
            else:
                found = self.value(one.value)
                self.names |= {target.id: found for target in getattr(one, "targets", [])}
        return found if not isinstance(one, (ast.For, ast.AugAssign)) else None

    def value(self, node):
        code = ast.unparse(self.visit(ast.parse(ast.unparse(node), mode="eval")))
        return [eval(code, FUNCTIONS, {name: all_ranks[rank] for name, all_ranks in self.names.items()})
                for rank in range(len(self.points))]

    def visit_Call(self, call):
        if call.func.id not in MOVEMENTS:
            return self.generic_visit(call)
        found = getattr(self, call.func.id)(*call.args)
        self.names[name := f"_{len(self.names)}"] = found
        return ast.Name(name)

    def block_at(self, blocks, point, axis, position):
        k = self.axes.index(axis)
        return blocks[self.points.index((*point[:k], position % self.grid[axis], *point[k + 1:]))]

    def size(self, axis):
        return [self.grid[axis.id]] * len(self.points)

    def split(self, x, *cuts):
        blocks = self.value(x)
        for k, cut in enumerate(cuts):
            if isinstance(cut, ast.Name):
                blocks = [np.array_split(block, self.grid[cut.id], k)[position]
                          for block, position in zip(blocks, self.names[cut.id])]
        return blocks

    def take(self, x, axis, at):
        blocks = self.value(x)
        return [self.block_at(blocks, point, axis.id, position)
                for point, position in zip(self.points, self.value(at))]

    def shift(self, x, axis, by):
        return self.take(x, axis, ast.BinOp(axis, ast.Add(), by))

    def reduce(self, x, axis, how=ast.Name("sum")):
        blocks = self.value(x)
        return [getattr(np, how.id)(np.stack([self.block_at(blocks, point, axis.id, position)
                                              for position in range(self.grid[axis.id])]), axis=0)
                for point in self.points]

    def join(self, x, *cuts):
        blocks = self.value(x)

        def part(point, k):
            if k == len(cuts):
                return np.atleast_1d(blocks[self.points.index(point)])
            if not isinstance(cuts[k], ast.Name):
                return part(point, k + 1)
            along = self.axes.index(cuts[k].id)
            return np.concatenate([part((*point[:along], position, *point[along + 1:]), k + 1)
                                   for position in range(self.grid[cuts[k].id])], k)

        return [part(self.points[0], 0)] * len(self.points)


def random_sketch(rng, grid, values, length):
    """Of the statements that it draws, it keeps those with which the whole still runs."""
    def pick(options):
        return options[rng.integers(len(options))]

    def statement():
        a, b, name, axis, other = pick("ABC"), pick("ABC"), pick("ABC"), pick(axes), pick(axes)
        number = pick(["1", "-1", "t", other, f"{other} * 2 + t", f"{axis} * {axis}", f"{other} // 2",
                       f"size({other}) - {a}.shape[0]"])
        return name + pick([
            f" = shift({a}, {axis}, {number})", f" = take({a}, {axis}, {number})",
            f" = reduce({a}, {axis}{pick(['', ', min', ', max'])})", f" += {a} * {other}",
            f" = ({a} - shift({b}, {axis}, {number})) % 7", f" = ({a} @ {b}.T) % 5",
            f" += {a} @ {b} % 3", f" = {a} + reduce(sum({b}), {axis})",
            f" = {a}[:, {other} % 2:]", f" = split({a}, None, {axis})",
            f" = split(join({a}, {axis}).T, {other})", f" = split(x * t, {axis})", f" = {a}",
            f" = {a} + y[t % 2, {other} % 3]", f" = minimum({a}, min({a}[:, :, None] + {b}, axis=1))"])

    axes = list(grid)
    lines = ["t = 0", f"A = split(x, {axes[0]})", f"B = split(y, None, {axes[-1]})", "C = x"]
    ending = f"join(reduce(sum(A) + sum(B * B) + sum(C[:1]), {pick(axes)}) * ones((1, 1, 1, 1)), " \
             f"{', '.join(axes)})"
    expected = None
    while len(lines) < length:
        more = [statement()] if rng.random() < 0.7 else [
            f"for t in range({pick(['3', '1, 3', 'size(' + axes[0] + ')'])}):",
            "  " + statement(), "  " + statement()]
        try:
            found = Reference(grid, **values).run("\n".join([*lines, *more, ending]))
        except ValueError:
            continue
        if np.abs(found).max() < 1e14:
            lines, expected = lines + more, found
    return "\n".join([*lines, ending]), expected
