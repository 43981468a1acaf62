"""AddSkip and SkipPushdown: resuming from a step above 0."""

from passlens.dialects.dataset import kinds, samplers
from passlens.dialects.dataset.model import ONCE_ONLY, count_of, has_batch_size_function, is_mappable, number
from passlens.dialects.dataset.settings import DATASET_SIZE, FAST_RECOVERY, INIT_STEP, NUM_EPOCHS, value_of
from passlens.dialects.dataset.tree import (
    children,
    insert_above,
    last_step,
    remove,
    set_keys,
    walk,
)
from passlens.ir import Editor, Node, Outcome, Remark
from passlens.passes import PassContext, PassError
from passlens.wording import counted

_ROW_FOR_ROW = (kinds.MAP, kinds.PROJECT, kinds.RENAME)


def add_skip(context: PassContext) -> None:
    step, size, epochs = (value_of(context, setting) for setting in (INIT_STEP, DATASET_SIZE, NUM_EPOCHS))
    last = last_step(context.module)
    if any(map(_is_resumed, walk(context.module))):
        return
    if size <= 0:
        raise PassError("resume_without_size", "To resume, set dataset_size to the number of steps in an epoch.", last)
    if step >= size * epochs:
        hint = " An endless run cannot be resumed: set num_epochs." if epochs < 0 else ""
        message = f"Step {step:,} is not below dataset_size × num_epochs ({size:,} × {epochs:,}).{hint}"
        raise PassError("resume_step_out_of_range", message, last)
    if reason := _reason_to_replay(context):
        count, why = step, f"All {counted(step, 'step')} so far are read again and skipped, because {reason}."
    else:
        count = step % size
        why = f"With epochs of {size:,} steps, resuming from step {step:,} skips {count:,} in the first epoch."
    with context.step("add-skip", why, [last]) as editor:
        _insert_skip(editor, last, count)


def push_skip_down(context: PassContext) -> None:
    for skip in walk(context.module, kinds.SKIP):
        if not skip.attrs.get(ONCE_ONLY) or len(skip.inputs) != 1:
            continue
        if reason := _reason_to_replay(context):
            _explain_staying(context, skip, reason)
        else:
            sinking: Node | None = context.module[skip.id]
            while sinking:
                sinking = _sink(context, sinking)


def _insert_skip(editor: Editor, child: Node, count: int) -> Node:
    return insert_above(editor, child, kinds.SKIP, {"count": count, ONCE_ONLY: True}, "Skip (resume)")


def _is_resumed(node: Node) -> bool:
    names = map(samplers.name_of, samplers.chain(samplers.sampler_of(node)))
    return bool(node.attrs.get(ONCE_ONLY)) or samplers.SKIP_FIRST_EPOCH in names


def _reason_to_replay(context: PassContext) -> str:
    if not value_of(context, FAST_RECOVERY):
        return "fast recovery is off"
    shuffles = walk(context.module, kinds.SHUFFLE)
    return f"the order that {shuffles[0].label} gives depends on all earlier rows" if shuffles else ""


def _sink(context: PassContext, skip: Node) -> Node | None:
    """Takes the skip past one node. Returns the new Skip that stands for it there, if it may go further."""
    [below], count = children(context.module, skip), count_of(skip)
    is_fixed_batch = below.op == kinds.BATCH and not has_batch_size_function(below)
    if count == 0:
        with context.step(
            "drop-skip", "The run resumes at the start of an epoch, so nothing is skipped.", [skip]
        ) as editor:
            remove(editor, skip)
    elif is_mappable(below) and below.attrs.get("random_access") is not False:
        why = f"The sampler of {below.label} leaves out the first {counted(count, 'row')}, so they are never read."
        with context.step("skip-in-sampler", why, [below, skip]) as editor:
            set_keys(editor, below, sampler=samplers.skipping(count, samplers.sampler_of(below)))
            remove(editor, skip)
    elif len(below.inputs) == 1 and (is_fixed_batch or below.op in _ROW_FOR_ROW):
        rows = count * number(below, "batch_size") if is_fixed_batch else count
        why = f"{below.label} gives one row for each that it reads, so the skip can come first."
        if is_fixed_batch:
            batches = counted(count, "batch", "batches")
            why = f"Skipping {batches} after {below.label} is skipping {counted(rows, 'row')} before it."
        with context.step("push-skip", why, [skip, below]) as editor:
            remove(editor, skip)
            pushed = _insert_skip(editor, children(context.module, below)[0], rows)
        return context.module.nodes.get(pushed.id)  # None if the user skips the step.
    else:
        _explain_staying(context, skip, f"MindSpore cannot tell which rows {below.label} would give first", below)
    return None


def _explain_staying(context: PassContext, skip: Node, reason: str, blocker: Node | None = None) -> None:
    message = f"The skip goes no further: {reason}. The skipped rows are still computed up to here."
    related = (blocker.id,) if blocker else ()
    cause = "Resuming computes the rows that it skips"
    context.remark(Remark(skip.id, "push-skip", Outcome.DECLINED, message, related=related, cause=cause))
