"""Makes passes of what a tool offers."""

from collections.abc import Mapping
from functools import partial
from itertools import takewhile

from passlens.dialects.onnx.adapters import tools
from passlens.dialects.onnx.adapters.exchange import EXCHANGE
from passlens.dialects.onnx.adapters.outcome import run_outside
from passlens.errors import InputError
from passlens.isolation import CrashError, RemoteError
from passlens.passes import Pass, PassContext
from passlens.passes.rules import switch


def tool_passes(tool: str, title: str) -> list[tuple[Pass, bool]]:
    try:
        offers = EXCHANGE.ask(tools.offers_of, tool)
    except RemoteError as error:
        raise InputError(f"{tool} is installed, but cannot be used: {error}") from error
    by_name = {f"{tool}:{offer.name}": offer for offer in offers}
    return [
        (
            Pass(
                f"{tool}:{offer.name}",
                f"{offer.summary or f'A pass of {title}.'} The steps are inferred.",
                partial(_run, tool, offer, by_name),
                repeat_group=tool if offer.repeats else "",
                rules=tuple(switch(f"{tool}:{part}", f"An optimizer of {title}.") for part in offer.parts),
                section=(title,),
            ),
            offer.is_default,
        )
        for offer in offers
    ]


def _run(tool: str, offer: tools.Offer, offers: Mapping[str, tools.Offer], context: PassContext) -> None:
    on = {rule.name for rule in context.rules}
    off = [part for part in offer.parts if f"{tool}:{part}" not in on]
    following = (offers[name] for name in context.following if name in offers)
    # A pass outside any batch is likely to change the model, so nothing past it is tried.
    neighbours = takewhile(lambda other: other.batch, following) if offer.batch else ()
    batch = [other.name for other in neighbours if other.batch == offer.batch]
    try:
        run_outside(context, partial(tools.run, tool, offer, off, batch), offer.serializes)
    except CrashError:
        if not batch:
            raise
        # Another pass of the batch may be to blame.
        run_outside(context, partial(tools.run, tool, offer, off, []), offer.serializes)
