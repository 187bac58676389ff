"""Triton's tutorials on products, layer norm and attention, against PyTorch on an H100 and a B200.

The folder is python/tutorials of triton-lang/triton. One configuration of each is checked.
"""

from pathlib import Path
from typing import Any, NamedTuple

from warpproof import Program

TARGETS = ("sm_90", "sm_100")
PRODUCT, PERSISTENT = "03-matrix-multiplication.py", "09-persistent-matmul.py"
LAYER_NORM, ATTENTION = "05-layer-norm.py", "06-fused-attention.py"

# A whole tile and a ragged one in M and K, with rows of a multiple of 16 bytes.
BY_ROWS = "M=144 N=80 K=80 a:f16[M,K] b:f16[K,N] -> c:f16[M,N]"
BY_COLUMNS = "M=144 N=80 K=80 a:f16[M,K] b:f16[N,K] -> c:f16[M,N]"
HEADS = "T=128 D=64 " + " ".join(f"{x}:f16[1,1,T,D]=-1..1" for x in "qkv") + " -> o:f16[1,1,T,D]"


class Kernel(NamedTuple):
    file: str
    shapes: str
    reference: str
    call: str
    targets: tuple[str, ...] = TARGETS
    backward: bool = False


def _product(expression: str) -> str:
    return f"import torch\ndef f(a, b):\n    return {expression}\n"


def _attention(causal: bool) -> str:
    call = f"F.scaled_dot_product_attention(q, k, v, is_causal={causal}, scale=0.5)"
    return f"import torch.nn.functional as F\ndef f(q, k, v):\n    return {call}\n"


def _kernels() -> dict[str, Kernel]:
    plain, leaky = _product("a @ b"), _product("torch.nn.functional.leaky_relu(a @ b)")
    kernels = {
        "product": Kernel(PRODUCT, BY_ROWS, plain, "c = matmul(a, b)"),
        "product-leaky": Kernel(PRODUCT, BY_ROWS, leaky, 'c = matmul(a, b, "leaky_relu")'),
        "naive": Kernel(PERSISTENT, BY_ROWS, plain, "c = matmul(a, b)"),
        "persistent": Kernel(PERSISTENT, BY_ROWS, plain, "c = matmul_persistent(a, b)"),
    }
    # The tutorials specialise warps on an H100 only with descriptors that the kernel makes.
    blackwell = TARGETS[1:]
    for specialised, suffix in ((False, ""), (True, "-specialised")):
        for name, targets in {
            "tma": blackwell if specialised else TARGETS,
            "tma_persistent": blackwell if specialised else TARGETS,
            "descriptor_persistent": TARGETS,
            "tma_clc": blackwell,
        }.items():
            call = f"c = matmul_{name}(a, b, {specialised})"
            kernel = Kernel(PERSISTENT, BY_COLUMNS, _product("a @ b.T"), call, targets)
            kernels[name.replace("_", "-") + suffix] = kernel
        for causal, name in ((False, "attention"), (True, "attention-causal")):
            call = f"o = attention(q, k, v, {causal}, 0.5, {specialised})"
            targets = blackwell if specialised and causal else TARGETS
            kernels[name + suffix] = Kernel(ATTENTION, HEADS, _attention(causal), call, targets)
    for name in ("attention", "attention-causal"):
        kernels[f"{name}-backward"] = kernels[name]._replace(
            shapes=HEADS.replace("D=64", "D=32"), backward=True
        )
    kernels["layer-norm-backward"] = Kernel(
        LAYER_NORM,
        "M=300 N=16 x:f16[M,N] w:f16[N] b:f16[N] -> y:f16[M,N]",  # 44 locks have two rows
        "import torch.nn.functional as F\n"
        "def f(x, w, b):\n    return F.layer_norm(x, w.shape, w, b, 1e-5)\n",
        "y = layer_norm(x, (N,), w, b, 1e-5)",
        backward=True,
    )
    return kernels


def jobs(checkout: Path | None) -> dict[str, dict[str, Any]]:
    if checkout is None:
        raise SystemExit("give the folder python/tutorials of a checkout of triton-lang/triton")
    return {
        f"{name}-{target}": {
            "ref": kernel.reference,
            "opt": Program(checkout.resolve() / kernel.file, kernel.call, arch=target),
            "shapes": kernel.shapes,
            "backward": kernel.backward,
            "configs": 1,
        }
        for name, kernel in _kernels().items()
        for target in kernel.targets
    }
