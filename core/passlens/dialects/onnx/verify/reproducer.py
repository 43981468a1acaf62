"""Saves a few nodes as a model of their own, with the values that reach them: fit for a bug report."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.verify.bench import Bench
from passlens.dialects.onnx.verify.comparing import Values, first_difference
from passlens.dialects.onnx.verify.cutting import Excerpt, Region, captured, completed, cut, in_main_graph, readers
from passlens.dialects.onnx.verify.inputs import write_inputs
from passlens.dialects.onnx.verify.runtime import RunError
from passlens.dialects.onnx.verify.sampling import Sampler
from passlens.dialects.onnx.writer import write_model
from passlens.dialects.verifier import Request
from passlens.errors import InputError
from passlens.files import is_among
from passlens.ir import Editor, Module, Port, Role, Step, Value
from passlens.passes import Trace

MOST_RINGS = 4
"""How far a reproducer may grow through the readers of a step, until the difference shows in its outputs."""


def save_step(trace: Trace, step_index: int, path: Path, request: Request) -> list[Path]:
    paths = _paths(trace, request, path, path.with_name(f"{path.stem}.after{path.suffix}"))
    with Bench(trace, request) as bench:
        region = Region.between(bench.state(step_index).copy(), bench.state(step_index + 1).copy())
        region = region.with_nodes(_looked_at(trace.steps[step_index], region.states[0]))
        if not region.ids:
            raise InputError("This step changes only names or types, so there are no nodes to save.")
        _choose_inputs(bench)
        smallest = _excerpt(bench, region)
        if _differs(bench, smallest):
            return _save(bench, smallest, paths)
        for _ in range(MOST_RINGS):
            region = region.with_nodes(readers(region.states[1], region.ids))
            if _differs(bench, excerpt := _excerpt(bench, region)):
                return _save(bench, excerpt, paths)
        return _save(bench, smallest, paths)


def save_nodes(trace: Trace, state: int, nodes: Collection[int], path: Path, request: Request) -> list[Path]:
    paths = _paths(trace, request, path)
    with Bench(trace, request) as bench:
        module = bench.state(state).copy()
        if absent := [node for node in nodes if node not in module]:
            raise InputError(f"There is no node with id {absent[0]} after {state:,} steps.")
        ids = in_main_graph(module, nodes)
        if not any(module[node].role is Role.OPERATOR for node in ids):
            raise InputError("A reproducer needs at least one operator.")
        _choose_inputs(bench)
        return _save(bench, _excerpt(bench, Region([module], ids)), paths)


def _looked_at(step: Step, before: Module) -> set[int]:
    """What must be there for the rewrite to happen again. An inferred step does not say, but its rewiring tells."""
    ids = set(step.matched)
    for old, new in step.changed if step.inferred else ():
        for node in (before.nodes.get(value.node) for value in set(old.inputs) ^ set(new.inputs) if value):
            if node and node.role is Role.OPERATOR:
                ids.add(node.id)
            elif node and node.role is Role.CONSTANT:
                ids.update(user.id for user in before.users(node.id)[:1])
    return in_main_graph(before, ids)


def _paths(trace: Trace, request: Request, *models: Path) -> list[Path]:
    source: Source = trace.original.extra
    paths = [*models, models[0].with_suffix(".npz")]
    if models[0].suffix.lower() == ".npz":
        raise InputError(f"Cannot save a model as {models[0]}: its inputs go by that name. End it in .onnx.")
    given = [source.external.model, *source.external.paths, request.inputs]
    for path in paths:
        if is_among(path, (each for each in given if isinstance(each, Path))):
            raise InputError(f"The reproducer would overwrite {path}, which is an input. Choose another name.")
    return paths


def _choose_inputs(bench: Bench) -> None:
    """Even where the whole model does not run, the nodes that lead to the region may."""
    with suppress(RunError):
        bench.choose_inputs()


def _excerpt(bench: Bench, region: Region) -> Excerpt:
    def capture(module: Module, ports: Mapping[Value, Port]) -> Values:
        try:
            return captured(bench, module, ports)
        except RunError as error:
            if not all(port.type for port in ports.values()):
                raise InputError(f"The values that reach these nodes cannot be worked out. {error}") from error
            return next(Sampler(cut(module, (), ports, ()), bench.request.seed).candidates())

    return region.excerpt(capture)


def _differs(bench: Bench, excerpt: Excerpt) -> bool:
    try:
        before, after = (bench.run(model, excerpt.feeds) for model in excerpt.models)
    except RunError:
        return True
    return first_difference(before, after, bench.request.tolerance) is not None


def _save(bench: Bench, excerpt: Excerpt, paths: list[Path]) -> list[Path]:
    if not excerpt.models[0].members(excerpt.models[0].root, Role.OUTPUT):
        raise InputError("Nothing reads these nodes, so a model of them would have no output.")
    for model, path in zip(excerpt.models, paths, strict=False):
        write_model(_with_output_types(bench, model, excerpt.feeds), path)
    write_inputs(excerpt.feeds, paths[-1])
    return paths


def _with_output_types(bench: Bench, model: Module, feeds: Values) -> Module:
    """A valid model declares the rank of each output. Where inference does not tell it, a run does."""
    model = bench.seeds.seeded(model)
    with suppress(RunError):
        results, editor = bench.run(model, feeds), Editor(model)
        for node in model.members(model.root, Role.OUTPUT):
            editor.update(node, outputs=(completed(node.outputs[0], results.get(node.name)),))
    return model
