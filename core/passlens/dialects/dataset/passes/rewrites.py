"""The small rewrites: NodeRemoval, InsertMap, EpochCtrl and TensorOpFusion."""

from passlens.dialects.dataset import kinds, quirks
from passlens.dialects.dataset.columns import UNPARSED, is_unparsed, schema_columns
from passlens.dialects.dataset.model import count_of, input_columns, padded_columns, quoted
from passlens.dialects.dataset.operations import built_in, name_of, operations_of, params_of
from passlens.dialects.dataset.settings import NUM_EPOCHS, default_workers, value_of
from passlens.dialects.dataset.tree import insert_above, last_step, parent, remove, set_keys, walk
from passlens.ir import Node, Outcome, Remark
from passlens.passes import PassContext

_IDLE_COUNTS = {
    kinds.REPEAT: (1, "reads its input once"),
    kinds.SKIP: (0, "skips no row"),
    kinds.TAKE: (-1, "takes every row"),
}
_FUSED = ["Decode", "RandomResizedCrop"]


def remove_idle_nodes(context: PassContext) -> None:
    for node in walk(context.module, *_IDLE_COUNTS):
        count, does = _IDLE_COUNTS[node.op]
        if count_of(node) == count and len(node.inputs) == 1:
            why = f"With a count of {count}, {node.label} {does}, and so changes nothing."
            with context.step("remove-idle-node", why, [node]) as editor:
                remove(editor, node)


def insert_parsing_maps(context: PassContext) -> None:
    for source in walk(context.module, kinds.TF_RECORD):
        if not schema_columns(source):
            _explain_no_parsing(context, source)
        elif not is_unparsed(source):
            _insert_parsing_map(context, source)


def _explain_no_parsing(context: PassContext, source: Node) -> None:
    if schema := source.attrs.get("schema_file_path"):
        outcome, cause = Outcome.NOTE, "The columns of a schema file are not known"
        message = (
            f"MindSpore inserts a parsing map for the columns in {schema}. Passlens does not open that file, so the "
            "map is missing here: list them in this node's schema_columns, or export the live pipeline."
        )
    else:
        outcome, cause = Outcome.DECLINED, "A TFRecord source has neither a schema nor a list of columns"
        message = "With neither a schema nor columns_list, the source parses its records itself, which is slower."
    context.remark(Remark(source.id, "insert-map", outcome, message, cause=cause))


def _insert_parsing_map(context: PassContext, source: Node) -> None:
    above, columns = parent(context.module, source), schema_columns(source)
    in_batches = above.op == kinds.BATCH
    keys = {
        "operations": [built_in("ParseExample")],
        "input_columns": [UNPARSED],
        "output_columns": columns,
        "num_parallel_workers": 1 if in_batches else default_workers(context),
    }
    how = f"a batch at a time, after {above.label}" if in_batches else "one by one"
    why = f"A new map parses the records of {source.label} into {quoted(columns)}, {how}."
    with context.step("insert-parsing-map", why, [source, above] if in_batches else [source]) as editor:
        set_keys(editor, source, decode=False)
        name = f"Map (parse{source.label.removeprefix(source.op)})"
        parser = insert_above(editor, above if in_batches else source, kinds.MAP, keys, name)
    if in_batches and parser.id in context.module and (above.attrs.get("per_batch_map") or padded_columns(above)):
        needs = "per_batch_map" if above.attrs.get("per_batch_map") else "padding"
        fate = "training fails to start" if input_columns(above) else "it gets raw records, and reading fails"
        harm = f"The records are parsed only after {above.label}, so its {needs} finds no columns: {fate}."
        advice = f"put another step, such as project(), between {source.label} and {above.label}."
        quirks.LATE_PARSING.warn(context, above, harm, advice, [parser, source])


def control_epochs(context: PassContext) -> None:
    module, epochs = context.module, value_of(context, NUM_EPOCHS)
    if epochs == 1 or walk(module, kinds.EPOCH_CTRL, *kinds.VOCABULARY_BUILDERS):
        return
    last = last_step(module)
    why = f"An EpochCtrl restarts the pipeline {'for ever' if epochs == -1 else f'for {epochs:,} epochs'}."
    with context.step("insert-epoch-control", why, [last]) as editor:
        insert_above(editor, last, kinds.EPOCH_CTRL, {"count": epochs})


def fuse_operations(context: PassContext) -> None:
    for node in walk(context.module, kinds.MAP):
        operations = operations_of(node)
        names = [name_of(operation) for operation in operations]
        place = next((place for place in range(len(names)) if names[place : place + 2] == _FUSED), None)
        if place is not None:
            fused = built_in("RandomCropDecodeResize", params_of(operations[place + 1]))
            why = "Decode and RandomResizedCrop become RandomCropDecodeResize, which decodes only the crop."
            with context.step("fuse-decode-crop", why, [node]) as editor:
                set_keys(editor, node, operations=[*operations[:place], fused, *operations[place + 2 :]])
