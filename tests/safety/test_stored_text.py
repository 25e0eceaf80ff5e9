"""core/visibility.py decides what a caller may see, so nothing else hands on a row's text."""

import ast
import re
from pathlib import Path

import signet_mcp.leader.registry  # noqa: F401 - defines every kind of reply.
from signet_mcp.schema import Record

SOURCE = Path(__file__).parents[2] / "signet_mcp"
# The module itself, and those that it is built on.
MAY_READ = {"core/visibility.py", "core/intake.py", "core/tombstones.py", "core/withholding.py"}
# Functions whose result is made from a row's text, but is never shown to anyone.
NOT_SHOWN = {
    "features/context/sections/claims.py:_memories_behind": "compared with claims, to skip repeats",
    "features/knowledge/reversals.py:_reversing_sentences": "only the rows that match are kept",
    "features/memory/save.py:_words": "compared with a new memory's words",
}
ADVICE = """These return what they read from a row's `.content`, which may be withheld or forgotten.
Get the text from `deliverable_text` in core/visibility.py. If the result never reaches a reply, a
hook, a file or a model, add the function to NOT_SHOWN with the reason."""

_GIVES_ROWS = re.compile(r"evidence\.(fetch|find|find_all)\(|find_(in_scope|visible)\(")


def subclasses(model):
    return {name for each in model.__subclasses__() for name in (each.__name__, *subclasses(each))}


CARRIES_TEXT = {"str", "Any", "Item", *subclasses(Record)}


def hands_on_text(function):
    """Whether it can return text, and uses a row's for more than measuring or comparing it."""
    if not CARRIES_TEXT & set(re.findall(r"\w+", ast.unparse(function.returns or ast.Pass()))):
        return False
    rows = _names_of_rows(function)
    harmless = {inner for node in ast.walk(function) for inner in _only_tested_in(node)}
    return any(
        isinstance(node, ast.Attribute)
        and node.attr in ("content", "indexed_text")
        and _is_rows(node.value, rows)
        and node not in harmless
        for node in ast.walk(function)
    )


def _names_of_rows(function):
    parameters = [*function.args.args, *function.args.kwonlyargs]
    names = {
        each.arg
        for each in parameters
        if each.annotation and re.search(r"\bEvidence\b", ast.unparse(each.annotation))
    }
    for _ in range(3):  # A name may come from another.
        for node in ast.walk(function):
            match node:
                case (
                    ast.Assign(targets=[target], value=value)
                    | ast.NamedExpr(target=target, value=value)
                    | ast.For(target=target, iter=value)
                    | ast.comprehension(target=target, iter=value)
                ) if _is_rows(value, names):
                    names |= {n.id for n in ast.walk(target) if isinstance(n, ast.Name)}
    return names


def _is_rows(node, names):
    match node:
        case ast.Name(id=name):
            return name in names
        case ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner) | ast.Subscript(value=inner):
            return _is_rows(inner, names)
        case ast.Call(func=ast.Name(id="sorted" | "list" | "reversed" | "next"), args=[inner, *_]):
            return _is_rows(inner, names)
    return bool(_GIVES_ROWS.search(ast.unparse(node)))


def _only_tested_in(node):
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="len")):
            return ast.walk(node)
        case ast.If(test=test) | ast.IfExp(test=test) if ":=" not in ast.unparse(test):
            return ast.walk(test)
    return ()


def offenders(source):
    functions = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef))
    return [function.name for function in functions if hands_on_text(function)]


def test_only_the_visibility_module_hands_on_stored_text():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    found = {
        f"{name}:{function}"
        for name, path in files.items()
        if name not in MAY_READ and ".content" in (source := path.read_text(encoding="utf-8"))
        for function in offenders(source)
    }

    assert found <= NOT_SHOWN.keys(), f"{sorted(found - NOT_SHOWN.keys())}\n{ADVICE}"


def test_the_check_tells_handing_on_from_measuring():
    source = """
def quoted(row: Evidence) -> str:
    return f"{row.content[:80]}"
def listed(call: Call) -> Listing:
    rows = [row for row in call.store.evidence.fetch([1]) if row.pinned]
    return Listing(memories=[each.content for each in rows])
def measured(row: Evidence, hit: Hit) -> str:
    return hit.content if len(row.content) > 80 else deliverable_text(store, row)
"""
    assert offenders(source) == ["quoted", "listed"]
