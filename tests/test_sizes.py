"""Numbers that vary with the sizes: a run must stand for every size that meets its guards."""

import math
import operator
import random
import struct

import pytest
import torch
import triton
import triton.language as tl

import warpproof
from warpproof._trace import sizes
from warpproof._trace.expressions import Table
from warpproof._trace.listing import Listing
from warpproof._trace.places import Places

OPERATORS = {
    name: getattr(operator, name)
    for name in ("add", "sub", "mul", "floordiv", "mod", "eq", "ge", "pow")
}
OPERATORS |= {
    "not": operator.not_,
    "and": operator.and_,
    "or": operator.or_,
    "div": operator.truediv,
}
OPERATORS |= {"min": min, "max": max, "real": float, "log": math.log, "log2": math.log2}

STEPS = [
    *(getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "mod", "truediv")),
    *(
        getattr(operator, name)
        for name in ("lt", "le", "gt", "ge", "eq", "ne", "and_", "or_", "xor")
    ),
    min,
    max,
    triton.cdiv,
    lambda a, _: triton.next_power_of_2(a),
    lambda a, _: a | a >> 1,
    lambda a, _: a.bit_length(),
    lambda a, _: a & (a - 1),
    lambda a, _: (a & 7) + (a & ~3),
    lambda a, _: -a + abs(a) + (a >> 2) + (a << 1),
    lambda a, _: a**2 + a**-0.5,
    lambda a, _: math.sqrt(a),
    lambda a, _: math.ceil(math.log2(a)) + math.floor(math.log2(a)),
    lambda a, b: math.ceil(a / b) * 100 + math.floor(a / b) + math.trunc(a / b),
    lambda a, b: 1 if a and b else round(a),
]


def compute(seed, m, n):
    rng = random.Random(seed)
    values = [m, n, m, n, rng.choice([0, 1, 3, 16, -5, 2.5])]
    for _ in range(rng.randint(1, 3)):
        values.append(
            rng.choice(STEPS)(
                values[-1] if len(values) > 5 else rng.choice(values), rng.choice(values)
            )
        )
    return values[-1]


def evaluate(expressions, given):
    """Return the value of each, from 1, or None where it has none."""
    values = [None]
    for e in expressions:
        if e["op"] == "size":
            values.append(given[e["name"]])
        elif e["op"] == "constant":
            values.append(
                struct.unpack("d" if e["type"] == "float" else "q", struct.pack("Q", e["bits"]))[0]
            )
        else:
            try:
                values.append(OPERATORS[e["op"]](*(values[i] for i in e["args"])))
            except (ArithmeticError, TypeError, ValueError):
                values.append(None)
    return values


def test_an_expression_is_right_wherever_its_guards_hold():
    listing, elsewhere = Listing("", {}, "/"), 0
    for seed in range(3000):
        rng = random.Random(-seed)
        sample = {"m": rng.randint(0, 70), "n": rng.randint(0, 70)}
        table = Table(listing, Places(listing), lambda: False)
        varying = [sizes.Size(table.intern("size", (name,), n)) for name, n in sample.items()]
        try:
            expected = compute(seed, **sample)
        except (ArithmeticError, AttributeError, TypeError, ValueError):
            continue
        if isinstance(expected, complex):
            continue
        with sizes.followed():
            result = compute(seed, *varying)
        assert isinstance(result, type(expected)), seed
        form = table.number(result.node) if sizes.is_varying(result) else 0
        described = table.describe()
        for given in [
            sample,
            *({"m": rng.randint(0, 70), "n": rng.randint(0, 70)} for _ in range(40)),
        ]:
            values = evaluate(described["expressions"], given)
            holds = all(values[g["condition"]] == g["holds"] for g in described["guards"])
            assert holds or given is not sample, seed
            if holds:
                assert (values[form] if form else result) == pytest.approx(
                    compute(seed, **given)
                ), (seed, given)
                elsewhere += given is not sample
    assert elsewhere > 30_000


@triton.jit
def copy(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, mask=i < n), mask=i < n)


def copied(x):
    y = torch.empty_like(x)
    copy[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), BLOCK=128)
    return y


def suspicious(x):
    n = x.numel()
    return x[: n + 1].view(n + 1) if type(n) is int and n == 700_001 else x


def test_a_report_lists_the_parts_of_a_live_function():
    report = warpproof.check(copied, shapes="N=1..10000000 x:f32[N]", forall=True)
    assert report.verdict == "safe"
    assert report.parts[0].given == "N == 1"


def test_a_live_function_that_tests_the_type_of_a_size_is_not_proved():
    report = warpproof.check(suspicious, shapes="N=1..10000000 x:f32[N]", forall=True)
    assert report.verdict == "unknown"
    assert "type of a size" in report.data["reason"]
