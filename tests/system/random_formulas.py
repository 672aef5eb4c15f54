"""Draws formulas at random, and has NumPy evaluate each as it grows."""

import re

import numpy as np

NAMES = """abs sqrt exp log log1p expm1 log10 sin cos tan tanh arctan2 floor ceil round sign minimum
    maximum clip where isnan isfinite float32 float64 int64 sum mean min max argmin argmax var reshape
    concatenate zeros ones arange linspace pi inf nan"""
NUMPY = {name: getattr(np, name) for name in NAMES.split()}
# As in NumPy 2.
NUMPY["floor"] = lambda x: np.floor(x).astype(np.asarray(x).dtype)
NUMPY["norm"] = lambda x, **keys: np.sqrt(np.sum(np.square(x * 1.0), **keys))


def evaluate(formula, names):
    """Runs all statements but the last, and evaluates that."""
    *statements, last = formula.split("\n")
    names = NUMPY | names
    with np.errstate(all="ignore"):
        exec("\n".join(statements), names)
        found = np.asarray(eval(last, names))
    return found.astype("i8") if found.dtype == bool else found


def random_arrays(rng, sides):
    """Small multiples of 1/4, so that most results are exact in any order, and ties are common."""
    m, n, k = sides
    shapes = {"a": (m, n), "b": (m, n), "c": (n, k), "d": (k, m), "row": (n,), "col": (m, 1),
              "cube": (3, m, n), "four": (2, 3, 2, n)}
    arrays = {name: rng.integers(-8, 9, shape) / 4 for name, shape in shapes.items()}
    return arrays | {"whole": rng.integers(-5, 6, (m, n)), "picks": rng.integers(-2, 2, 7)}


def could_be_huge(shapes):
    """By broadcasting, or as a product."""
    padded = np.array([(1,) * (4 - len(shape)) + shape for shape in shapes])
    outer = sorted(np.prod(shape) / min(shape, default=1) for shape in shapes)
    return max(padded[:2].max(axis=0).prod(),
               outer[-1] * outer[-2]) > 2e6 or padded.max(axis=0).prod() > 2e7


class Grower:
    """Each statement applies one operation to earlier names, so subexpressions are shared."""

    def __init__(self, rng, arrays):
        self.rng, self.names, self.statements = rng, dict(arrays), []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def operand(self):
        names = list(self.names)
        return self.pick(names[-3:] if self.statements and self.rng.random() < 0.7 else names)

    def subscript(self, shape):
        def along(n):
            return self.pick([":", ":", "1:", ":-1", "::2", "::-1", f"{n // 2}::-3", "-1", "picks",
                              "None, :"])
        return ", ".join(along(n) for n in shape[:self.rng.integers(1, 5)])

    def expression(self):
        x, y, z = self.operand(), self.operand(), self.operand()
        if could_be_huge([self.names[name].shape for name in (x, y, z)]):
            return f"-{x}"
        shape = self.names[x].shape
        axis = int(self.rng.integers(-len(shape), len(shape))) if shape else 0
        keeps = self.pick(["", ", keepdims=True"])
        return self.pick([
            f"{x} {self.pick('+-*')} {y}", f"{x} * {y} - {z}",
            f"{self.pick(['2', '0.5', '-1'])} * {x} + 1",
            f"{self.pick(['abs', 'floor', 'sign', 'float64', 'int64', '-'])}({x})",
            f"{self.pick(['minimum', 'maximum'])}({x}, {y})", f"where({x} > {y}, {z}, 1)",
            f"{x} {self.pick(['//', '%'])} 3", f"1 * (({x} < 1) & ({y} != 0))",
            f"{self.pick(['sum', 'min', 'max', 'argmin', 'argmax'])}({x}, axis={axis}{keeps})",
            f"{self.pick(['sum', 'max', 'argmin'])}({x})", f"sum({x}, axis=(0, -1){keeps})",
            f"{x} @ {y}", f"{x} @ {y}.T", f"{x}.T @ {y}", f"{x} @ {y} @ {z}", f"{x}.T",
            f"{x}[{self.subscript(shape)}]", f"{x}[{self.subscript(shape)}]",
            f"reshape({x}, {self.pick(['-1', '(-1, 2)', '(3, -1)', str(shape[::-1])])})",
            f"concatenate(({x}, {y}), axis={axis})", f"{x} + arange({shape[-1] if shape else 3})",
        ])

    def grow(self):
        expression = self.expression()
        shapes = [self.names[name].shape for name in re.findall(r"\w+", expression)
                  if name in self.names]
        try:
            found = evaluate(expression, self.names)
        except (ValueError, IndexError, TypeError, SyntaxError):
            return
        is_exact = np.abs(found).max(initial=0) < 2.0 ** 24 and (found * 2.0 ** 12 % 1 == 0).all()
        stacks = "@" in expression and max(len(shape) for shape in [*shapes, found.shape]) > 3
        if 0 < found.size < 500_000 and found.ndim <= 4 and is_exact and not stacks:
            name = f"t{len(self.statements)}"
            self.names[name] = found
            self.statements.append(f"{name} = {expression}")


def random_formula(rng, arrays, length):
    """Its text, and the value of each name that it sets."""
    grower = Grower(rng, arrays)
    while len(grower.statements) < length:
        grower.grow()
    return "\n".join(grower.statements), {f"t{i}": grower.names[f"t{i}"] for i in range(length)}
