"""A weight's first values and statistics."""

from functools import lru_cache

from passlens.errors import InputError
from passlens.ir import Tensor
from passlens.picture.hints import value_text

FIRST_VALUES = 6
BLOCK = 1 << 20


@lru_cache(maxsize=256)
def describe_tensor(tensor: Tensor) -> str:
    import numpy as np

    try:
        held = tensor.compact()
    except InputError as error:
        return str(error)
    first = np.broadcast_to(held, tensor.shape).flat[:FIRST_VALUES].tolist()
    if tensor.size <= FIRST_VALUES:
        return value_text(first if tensor.shape else first[0])
    listed = f"[{', '.join(f'{number:.4g}' if isinstance(number, float) else str(number) for number in first)}, …]"
    if held.dtype.kind in "OSUc":
        return listed
    # Broadcasting repeats each held number equally often, so the held ones have the statistics of the whole.
    flat = held.reshape(-1)
    count = zeros = 0
    low, high, mean, spread = np.inf, -np.inf, 0.0, 0.0
    with np.errstate(all="ignore"):
        for start in range(0, flat.size, BLOCK):
            block = flat[start : start + BLOCK].astype(np.float64)
            if (block := block[np.isfinite(block)]).size:
                shift, total = block.mean() - mean, count + block.size
                spread += block.var() * block.size + shift**2 * count * block.size / total
                mean += shift * block.size / total
                low, high, count = min(low, block.min()), max(high, block.max()), total
                zeros += block.size - int(np.count_nonzero(block))
    lines = [listed]
    if count:
        lines += [f"min {low:.4g}, max {high:.4g}", f"mean {mean:.4g}, std {(spread / count) ** 0.5:.4g}"]
    if zeros:
        lines.append(f"{zeros / flat.size:.1%} zeros")
    if count < flat.size:
        lines.append(f"{(flat.size - count) * tensor.size // flat.size:,} NaN or infinite")
    return "\n".join(lines)
