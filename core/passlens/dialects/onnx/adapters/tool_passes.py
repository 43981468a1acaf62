"""Makes passes of what a tool offers."""

from functools import partial

from passlens.dialects.onnx.adapters import tools
from passlens.dialects.onnx.adapters.exchange import EXCHANGE
from passlens.dialects.onnx.adapters.outcome import run_outside
from passlens.errors import InputError
from passlens.isolation import RemoteError
from passlens.passes import Pass, PassContext
from passlens.passes.rules import switch


def tool_passes(tool: str, title: str) -> list[tuple[Pass, bool]]:
    try:
        offers = EXCHANGE.ask(tools.offers_of, tool)
    except RemoteError as error:
        raise InputError(f"{tool} is installed, but cannot be used: {error}") from error
    return [
        (
            Pass(
                f"{tool}:{offer.name}",
                f"{offer.summary or f'A pass of {title}.'} The steps are inferred.",
                partial(_run, tool, offer),
                repeat_group=tool if offer.repeats else "",
                rules=tuple(switch(f"{tool}:{part}", f"An optimizer of {title}.") for part in offer.parts),
                section=(title,),
            ),
            offer.is_default,
        )
        for offer in offers
    ]


def _run(tool: str, offer: tools.Offer, context: PassContext) -> None:
    on = {rule.name for rule in context.rules}
    off = [part for part in offer.parts if f"{tool}:{part}" not in on]
    run_outside(context, partial(tools.run, tool, offer, off), serializes=offer.serializes)
