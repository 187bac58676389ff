"""Runs Python programs on tensors that hold no data, and records what they ask of the GPU.

Importing this is cheap. PyTorch is imported when the first request needs it.
"""

import functools
import importlib
import itertools
from typing import Any

from .._rpc import Peer, RemoteError
from . import releases
from .listing import Listing, of_object

# The verifier's names, and those of PyTorch and NumPy. It lists its float formats itself.
INTEGER_TYPES = {"bool": "bool"} | {
    f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}

objects: dict[str, tuple[object, Listing]] = {}
_handles = itertools.count(1)


def register(program: object) -> tuple[str, str]:
    """Return the handle by which the verifier names a live program, and its text.

    The program is a function, a Triton kernel, a module or a module's class.
    """
    handle = str(next(_handles))
    objects[handle] = program, of_object(program)
    return handle, objects[handle][1].text


def install(peer: Peer) -> None:
    """Answer the tracer's requests from the other end of peer, in this process."""
    for method in ("load", "inputs", "survey", "generalise", "lend", "run"):
        peer.handlers[f"trace.{method}"] = functools.partial(_serve, peer, method)


def _serve(peer: Peer, method: str, params: dict[str, Any]) -> Any:
    try:
        releases.require()
        requests = importlib.import_module(".requests", __name__)
    except ModuleNotFoundError as error:
        raise RemoteError(
            f"Python programs need the package {error.name}: run `pip install torch triton`"
        ) from error
    return requests.serve(peer, method, params)
