import pytest
from PySide6.QtCore import Qt, QUrl

from passlens.ir import Change


def rows(user, section):
    return dict(user.window.inspector.inspection.sections)[section]


def test_a_breakpoint_on_a_node_stops_at_each_change_both_ways(cnn):
    cnn.find("/block1/Add").do("break-node").do("original")
    stops = [cnn.do(key).title for key in ("continue", "continue", "continue", "reverse", "reverse", "reverse")]
    assert [title.split(" · ")[0] for title in stops] == [
        "eliminate-identity",
        "fuse-conv-bn",
        "Whole pipeline",
        "fuse-conv-bn",
        "eliminate-identity",
        "Original graph",
    ]


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("fuse-pad pass", "fuse-pad"),
        ("conv-bn rule", "fuse-conv-bn · step 1 of 6"),
        ("Dropout operator", "eliminate-identity · step 2 of 2"),
    ],
)
def test_breakpoints_on_a_pass_a_rule_and_an_operator(cnn, typed, title):
    cnn.do("break-any").type(typed).press(Qt.Key.Key_Return)
    assert cnn.do("continue").title.startswith(title)


def test_a_breakpoint_is_removed_from_its_list(cnn):
    table = cnn.choose_pass("fuse-conv-bn").do("break-pass").window.breakpoints.table
    cnn.window.show_table(table)
    table.setCurrentItem(table.topLevelItem(0))
    table.setFocus()
    assert cnn.press(Qt.Key.Key_Delete).window.keeper.desk.breakpoints == ()


def test_skipping_a_step_shows_what_depends_on_it(cnn):
    cnn.choose_pass("fuse-conv-bn").do("next-step").do("next-step").do("skip")
    assert cnn.title == "fuse-conv-bn · 5 steps · 1 skipped"
    assert cnn.entry("fuse-conv-bn").effect[0] == "−5"
    assert cnn.do("result").find("/block1/a/bn").card("/block1/a/bn/BatchNormalization").change is not Change.REMOVED
    assert "Skipped" in cnn.inspector
    assert cnn.do("undo").entry("fuse-conv-bn").effect[0] == "−6"


def test_a_pinned_state_is_compared_with_a_later_one(cnn):
    cnn.choose_pass("eliminate-common-subexpressions").do("pin").choose_pass("fuse-conv-bn")
    assert cnn.title == "Pinned: after eliminate-common-subexpressions  ›  after fuse-conv-bn"
    assert cnn.navigator.shown.nodes == (26, 19)
    assert cnn.do("original").navigator.shown.nodes == (26, 36)
    assert cnn.do("pin").title == "Original graph"


def test_a_pinned_result_is_compared_with_that_of_other_passes(cnn):
    cnn.do("result").do("pin").toggle_pass("eliminate-dead-code")
    assert cnn.navigator.shown.counts[Change.ADDED] == 2
    assert "inferred" in cnn.window.header.why.text()
    assert cnn.find("/aux/Sigmoid").card("/aux/Sigmoid").change is Change.ADDED


def test_history_says_where_a_node_came_from_and_what_it_became(cnn):
    cnn.do("result").find("/stem/conv/Conv")
    assert [row.text for row in rows(cnn, "History") if row.name == "came from"] == ["/stem/bn/BatchNormalization"]
    cnn.do("original").find("/head/GlobalAveragePool_1")
    *_, removed, became = rows(cnn, "History")
    assert (removed.name, removed.text) == ("removed", "eliminate-common-subexpressions, step 1")
    assert (became.name, became.text) == ("became", "/head/GlobalAveragePool")
    cnn.window.inspector.page.anchorClicked.emit(QUrl(f"node:{removed.node}@{removed.step}"))
    assert cnn.settle().title.startswith("eliminate-common-subexpressions · step 1")


@pytest.mark.parametrize("node", ["/shared/bn/BatchNormalization", "/shared/conv/Conv"])
def test_why_not_names_the_condition_and_its_node(user, node):
    user.open_example("near-misses").find(node).do("why-not").type("conv-bn:").press(Qt.Key.Key_Return)
    assert "other readers" in rows(user, "Why not here?")[0].text
    user.do("original").find("/fuses/bn")
    assert rows(user, "Why not here?")[0].text.startswith("It applies here")
    assert user.do("result").navigator.shown.nodes == (11, 10)
