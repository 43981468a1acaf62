"""What is in each menu."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from passlens.debugger.messages import Goal, Mode
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline
from passlens.picture.arrangement import Folding
from passlens_app.window.banner import ACCEPT_KEYS
from passlens_app.window.look import SYSTEM
from passlens_app.window.widgets import menu_text

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

ZOOM_STEP = 1.25


def add_menus(window: MainWindow) -> None:
    for add_menu in (_file_menu, _edit_menu, _pipeline_menu, _step_menu):
        add_menu(window)
    window.debugging.add_menu()
    window.offloading.add_menu()
    for add_menu in (_view_menu, _go_menu, _window_menu):
        add_menu(window)


def _file_menu(window: MainWindow) -> None:
    files, pipeline = window.files, window.pipeline
    menu = window.commands.menu("&File")
    add = partial(window.commands.add, menu)
    add("open", "&Open…", window.workspaces.choose_file, "Ctrl+O", "folder-open")
    add("open-folder", "Open a dump &folder…", window.workspaces.choose_folder, "Ctrl+Shift+O")
    add("compare", "&Compare with another file…", window.workspaces.choose_other, when=window.has_file)
    recent, examples = (window.commands.menu(title, menu) for title in ("Open &recent", "Open an e&xample"))
    recent.aboutToShow.connect(lambda: _list_recent(window, recent))
    examples.aboutToShow.connect(lambda: _list_examples(window, examples))
    add("reload", "Re&load", pipeline.reload, "Ctrl+R", "arrow-clockwise", when=window.has_file)
    menu.addSeparator()
    add("save-workspace", "&Save the workspace", window.workspaces.save, "Ctrl+S", "floppy-disk", when=window.has_file)
    add("save-workspace-as", "Save the workspace as…", window.workspaces.save_as, "Ctrl+Shift+S", when=window.has_file)
    add("save", "Save the graph &after…", files.save_graph, "Ctrl+G", when=window.has_file)
    add("save-before", "Save the graph &before…", partial(files.save_graph, True), when=window.has_file)
    menu.addSeparator()
    window.exporting.add_actions(menu)
    window.reporting.add_actions(menu)
    menu.addSeparator()
    add("welcome", "&Welcome page", window.show_welcome, when=window.has_file)
    add("quit", "&Quit", window.close, "Ctrl+Q")


def _list_recent(window: MainWindow, menu: QMenu) -> None:
    menu.clear()
    for path in window.files.recent:
        menu.addAction(menu_text(str(path)), partial(window.workspaces.open, path))
    menu.addSeparator()
    menu.addAction("Clear the list", window.files.forget_recent).setEnabled(bool(window.files.recent))


def _list_examples(window: MainWindow, menu: QMenu) -> None:
    from passlens.debugger.examples import examples

    if menu.isEmpty():
        for example in examples():
            menu.addAction(menu_text(example.question), partial(window.workspaces.open_example, example.name))


def _edit_menu(window: MainWindow) -> None:
    keeper, notes = window.keeper, window.notes
    menu = window.commands.menu("&Edit")
    add = partial(window.commands.add, menu)
    add("undo", "&Undo", keeper.undo, "Ctrl+Z", "arrow-u-up-left", when=keeper.can_undo)
    add("redo", "&Redo", keeper.redo, "Ctrl+Shift+Z Ctrl+Y", "arrow-u-up-right", when=keeper.can_redo)
    menu.addSeparator()
    add("note", "No&te on this node…", notes.edit, "M", "note-pencil", when=window.has_node)
    menu.addSeparator()
    copy = add("copy-name", "Copy the node’s &name", window.inspector.copy_name, "Ctrl+C", when=window.has_node)
    window.graph.keep_to_panes(copy)
    add(
        "copy-command",
        "Copy as &command",
        window.workspaces.copy_command,
        "Ctrl+Shift+C",
        "terminal",
        when=window.has_file,
    )


def _pipeline_menu(window: MainWindow) -> None:
    pipeline, navigator, passes = window.pipeline, window.navigator, window.pass_list
    menu = window.commands.menu("&Pipeline")
    add = partial(window.commands.add, menu, when=window.has_file)
    add("run", "&Run again", pipeline.run, "Ctrl+Return Ctrl+Enter")
    add("cancel", "&Cancel", pipeline.cancel, "Ctrl+.", when=lambda: pipeline.can_cancel)
    menu.addSeparator()
    on_pass = partial(add, when=lambda: pipeline.entry_of(navigator.row) is not None)
    on_pass("toggle-pass", "&Toggle this pass", lambda: pipeline.toggle_pass(navigator.row), "T")
    on_pass("move-up", "Run this pass &earlier", lambda: pipeline.move_pass(navigator.row, -1), "Ctrl+Shift+Up")
    on_pass("move-down", "Run this pass &later", lambda: pipeline.move_pass(navigator.row, 1), "Ctrl+Shift+Down")
    add("hide-idle", "&Hide idle passes", passes.hide_idle, "", "funnel", checked=lambda: passes.hides_idle)
    menu.addSeparator()
    window.optimizers.add_actions(menu)
    window.plugins.add_actions(menu)
    menu.addSeparator()
    add("load-config", "L&oad a pass config…", window.files.load_config)
    add("save-config", "&Save the pass config…", window.files.save_config)
    exports = window.commands.menu("E&xport the pass config", menu)

    def list_exports() -> None:
        titles = pipeline.file.config_exports if pipeline.file else ()
        exports.clear()
        exports.menuAction().setVisible(bool(titles))
        for title in titles:
            exports.addAction(menu_text(title), partial(window.files.export_config, title))

    list_exports()
    pipeline.opened.connect(list_exports)
    add("defaults", "Restore the &defaults", partial(pipeline.configure, {}))


def _step_menu(window: MainWindow) -> None:
    navigator = window.navigator
    menu = window.commands.menu("&Step")
    add = partial(window.commands.add, menu, when=window.has_file)

    add("next-step", "&Next step", partial(navigator.move, Timeline.next_step), "] F11", "caret-right")
    add("previous-step", "&Previous step", partial(navigator.move, Timeline.previous_step), "[ Shift+F11", "caret-left")
    add("next-pass", "Next pass", partial(navigator.move, Timeline.next_pass), "} F10", "skip-forward")
    add("previous-pass", "Previous pass", partial(navigator.move, Timeline.previous_pass), "{ Shift+F10", "skip-back")
    add(
        "whole-pass",
        "Step &out to the whole pass",
        navigator.step_out,
        "O",
        when=lambda: navigator.position.step is not None,
    )
    menu.addSeparator()
    add("play", "P&lay", window.player.set_playing, "P", "play", checked=lambda: window.player.is_playing)
    add("original", "Ori&ginal graph", partial(navigator.go, ORIGINAL), "Ctrl+Home")
    add("result", "&Whole pipeline", partial(navigator.go, WHOLE), "Ctrl+End")


def _view_menu(window: MainWindow) -> None:
    navigator, camera = window.navigator, window.graph.camera
    menu = window.commands.menu("&View")
    add = partial(window.commands.add, menu, when=window.has_file)
    for number, (mode, text, icon) in enumerate(_MODES, 1):
        add(
            mode.value,
            text,
            lambda _, mode=mode: navigator.set_mode(mode),
            f"Ctrl+{number}",
            icon,
            checked=partial(lambda mode: navigator.mode is mode, mode),
        )
    menu.addSeparator()

    def switch(field: str, text: str, keys: str, icon: str = "") -> None:
        def change(on: bool) -> None:
            goal = Goal.CHANGE if field == "changes_only" and on and not navigator.selection else Goal.KEEP
            navigator.arrange(None, goal, **{field: on})

        add(field, text, change, keys, icon, checked=lambda: getattr(navigator.arrangement, field))

    switch("changes_only", "&Changes only", "C", "crosshair-simple")
    switch("horizontal", "Left to &right", "L", "arrows-left-right")
    switch("fold_groups", "Fold &partitions", "G")
    switch("hide_plumbing", "Hide plumbing", "H")
    menu.addSeparator()
    add("fold", "&Fold the node’s scope", window.graph.fold_selected, "F")
    add("unfold", "&Unfold or enter the node", lambda: window.graph.active_pane.open_selected(), "U")
    depths = window.commands.menu("Fold &scopes", menu, "fold-scopes", "arrows-in-line-vertical")
    for depth in range(1, 5):
        fold = partial(navigator.arrange, folding=Folding(depth))
        window.commands.add(depths, f"fold-{depth}", f"At depth {depth}", fold, str(depth), when=window.has_file)
    window.commands.add(
        depths, "unfold-all", "Unfold all", partial(navigator.arrange, folding=Folding()), "0", when=window.has_file
    )
    menu.addSeparator()
    add("zoom-in", "Zoom &in", partial(camera.zoom_by, ZOOM_STEP), "+ = Ctrl++ Ctrl+=", "magnifying-glass-plus")
    add("zoom-out", "Zoom &out", partial(camera.zoom_by, 1 / ZOOM_STEP), "- Ctrl+-", "magnifying-glass-minus")
    add("zoom-reset", "&Actual size", lambda: camera.zoom_by(1 / camera.zoom), "Ctrl+0")
    add("fit", "Fit the &whole graph", camera.fit, "Z", "corners-out")


_MODES = (
    (Mode.SIDE_BY_SIDE, "Side by side", "columns"),
    (Mode.OVERLAY, "Overlay", "stack-simple"),
    (Mode.AFTER, "After only", "square"),
    (Mode.TEXT, "Text diff", "text-align-left"),
)


def _go_menu(window: MainWindow) -> None:
    navigator, search = window.navigator, window.search
    menu = window.commands.menu("&Go")
    add = partial(window.commands.add, menu, when=window.has_file)
    add("find", "&Find a node…", search.pop_up, "Ctrl+F /", "magnifying-glass")
    add("find-next", "Next match", partial(search.step, 1), "F3")
    add("find-previous", "Previous match", partial(search.step, -1), "Shift+F3")
    menu.addSeparator()
    add("next-change", "&Next change", partial(navigator.to_change, True), "N F7", "arrow-down")
    add("previous-change", "&Previous change", partial(navigator.to_change, False), "Shift+N Shift+F7", "arrow-up")
    window.graph.keep_to_panes(add("start", "&Start of the graph", navigator.to_start, "Home"))
    add(
        "leave",
        "&Leave this subgraph",
        navigator.leave_to,
        "Backspace",
        when=lambda: navigator.arrangement.graph is not None,
    )
    menu.addSeparator()
    add("source", "Follow the edge to the source", partial(window.inspector.follow_edge, False), "Alt+Up")
    add("reader", "Follow the edge to the reader", partial(window.inspector.follow_edge, True), "Alt+Down")
    for name, (dx, dy) in {"Up": (0, -1), "Down": (0, 1), "Left": (-1, 0), "Right": (1, 0)}.items():
        select = partial(lambda dx, dy: window.graph.active_pane.select_towards(dx, dy), dx, dy)
        add(f"select-{name.lower()}", f"Select the next node {name.lower()}", select, f"Ctrl+{name}")
    keep = add("keep", "&Keep this node selected", window.graph.keep_selected, "Space", when=window.has_node)
    window.graph.keep_to_panes(keep)
    add("deselect", "Select nothing", navigator.let_go, "Esc")


def _window_menu(window: MainWindow) -> None:
    menu = window.commands.menu("&Window")
    add = partial(window.commands.add, menu)
    add(
        "palette",
        "&Command palette…",
        lambda: window.picker.pick("Type a command", window.commands.choices()),
        "Ctrl+K Ctrl+Shift+P",
        "command",
    )
    menu.addSeparator()
    window.keyboard.add_actions(menu)
    menu.addSeparator()
    for name, dock in window.docks.by_name.items():
        keys = "Ctrl+J" if name == "tables" else ""
        add(
            name,
            dock.windowTitle(),
            partial(window.keyboard.show_dock, name),
            keys,
            when=window.has_file,
            checked=dock.isVisible,
        )
    add("reset-docks", "&Reset the panels", window.docks.reset, when=window.has_file)
    menu.addSeparator()
    banner = window.banner
    add("accept-message", "Do what the message &offers", banner.accept, ACCEPT_KEYS, when=lambda: banner.has_offer)
    add("copy-message", "Copy the message", banner.copy, when=banner.isVisible)
    add("dismiss-message", "&Dismiss the message", banner.dismiss, "Shift+Esc", when=banner.isVisible)
    menu.addSeparator()
    themes = window.commands.menu("T&heme", menu)
    for choice in (SYSTEM, "light", "dark"):
        window.commands.add(
            themes,
            f"theme-{choice}",
            choice.capitalize(),
            lambda _, choice=choice: window.look.choose(choice),
            checked=partial(lambda choice: window.look.choice == choice, choice),
        )
