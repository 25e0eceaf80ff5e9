"""Who may import whom, as docs/architecture.md describes it."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

REPOSITORY = Path(__file__).parent.parent
PACKAGES = {"signet_mcp": ".", "signet_store": "store", "signet_sync": "sync"}
# From the top down. Each may import only those after it, inside a function too.
LAYERS = [
    *("__main__", "cli", "server", "hooks", "dashboard"),
    *("setup", "leader"),
    *("features.context", "features.sessions", "features.dreaming", "features.team"),
    *("features.rules", "features.transfer", "features.sources"),
    *("features.capture", "features.messaging", "features.memory", "features.recall"),
    "features.knowledge",
    "core",
    *("secrets", "personal_files", "transport", "embedding", "endpoints", "safety", "language"),
    *("settings_file", "settings", "schema", "json_limits", "toolsets", "templates", "text"),
    *("prefilter", "workspace", "errors", "__version__"),
]
# Imported on one platform or version only, so perhaps not installed here.
CONDITIONAL = {
    "backports": "backports-zstd",
    "hnswlib": "hnswlib",
    "secretstorage": "secretstorage",
}
ONLY_CONSTRAINED = {"cryptography"}
LATER_STANDARD = {"compression"}


def imported_by(path):
    """Wherever in the file the import stands."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    return [
        (".".join(path.relative_to(REPOSITORY / folder).with_suffix("").parts), imported)
        for package, folder in PACKAGES.items()
        for path in (REPOSITORY / folder / package).rglob("*.py")
        for imported in imported_by(path)
    ]


def is_in(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize(
    ("targets", "allowed"),
    [
        (["signet_mcp"], ["signet_mcp"]),
        (["signet_store"], ["signet_store", "signet_mcp"]),
        (["signet_sync"], ["signet_sync", "signet_mcp"]),
        (["duckdb", "hnswlib"], ["signet_store"]),
        (["sqlite3"], ["signet_sync"]),
        (["click"], ["signet_mcp.cli"]),
        (["mcp", "mcp_types"], ["signet_mcp.server", "signet_mcp.setup.proof"]),
        (["onnxruntime"], ["signet_mcp.embedding.onnx"]),  # Which turns its telemetry off first.
    ],
    ids=lambda names: names[0],
)
def test_a_layer_is_imported_only_from_where_it_may_be(imports, targets, allowed):
    importers = {module for module, imported in imports if is_in(imported, *targets)}

    assert importers
    assert [module for module in importers if not is_in(module, *allowed)] == []


def layer_of(module):
    [layer] = [at for at, name in enumerate(LAYERS) if is_in(module, f"signet_mcp.{name}")]
    return layer


def test_imports_go_down_the_layers(imports):
    ours = [(module, imported) for module, imported in imports if is_in(imported, "signet_mcp")]

    assert ours
    assert [pair for pair in ours if layer_of(pair[1]) < layer_of(pair[0])] == []


def test_no_files_import_each_other_in_a_circle(imports):
    modules = {module for module, _ in imports}
    graph = TopologicalSorter()
    for module, imported in imports:
        graph.add(module, imported if imported in modules else imported.rpartition(".")[0])

    assert modules <= set(graph.static_order())  # Or a CycleError, which names the circle.


def test_language_stands_on_nothing_else_of_the_product(imports):
    used = {imported for module, imported in imports if is_in(module, "signet_mcp.language")}
    ours = {".".join(name.split(".")[:2]) for name in used if is_in(name, *PACKAGES)}

    assert ours == {"signet_mcp.language"}


def test_the_dependencies_are_what_is_imported_and_each_is_bounded(imports):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    required = [*project["dependencies"], *project["optional-dependencies"]["hnsw"]]
    declared = [Requirement(each) for each in required]
    outside = {imported.partition(".")[0] for _, imported in imports}
    outside -= {*PACKAGES, *sys.stdlib_module_names, *LATER_STANDARD}
    installed = packages_distributions()

    needed = {CONDITIONAL.get(name) or canonicalize_name(installed[name][0]) for name in outside}

    assert needed | ONLY_CONSTRAINED == {canonicalize_name(each.name) for each in declared}
    bounds = {each.name: {bound.operator for bound in each.specifier} for each in declared}
    assert [name for name, operators in bounds.items() if operators != {">=", "<"}] == []


def loaded_by(*modules):
    script = (
        f"import sys; before = set(sys.modules); import {', '.join(modules)}\n"
        "print(*{m.partition('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_a_server_starts_with_the_standard_library_only():
    assert loaded_by("signet_mcp.__main__", "signet_mcp.server.launch") == {
        "signet_mcp",
        "signet_sync",
    }


def test_a_command_starts_with_click_only():
    assert loaded_by("signet_mcp.cli.app") - set(PACKAGES) == {"click"}


def test_a_leader_starts_without_the_libraries_that_it_may_never_need():
    seldom = {"bs4", "charset_normalizer", "dateutil", "httpx2", "huggingface_hub", "markdown_it"}
    seldom |= {"mcp", "nacl", "onnxruntime", "pathspec", "pypdf", "ruamel", "tomlkit"}

    assert loaded_by("signet_mcp.leader.dispatch") & {"duckdb", *seldom} == {"duckdb"}
