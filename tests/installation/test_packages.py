"""An installed Signet does its main job with no checkout in sight."""

import shutil
import subprocess

import pytest

from tests.support import product


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built_wheel(python, checkout):
    """By way of the source archive, as a release is built."""
    run(python, "-m", "hatchling", "build", "--target", "sdist", cwd=checkout)
    run(python, "-m", "pip", "wheel", "--no-deps", *checkout.glob("dist/*.tar.gz"), cwd=checkout)
    return next(checkout.glob("*.whl"))


def git_address(python, checkout):
    git = ["git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ["init"], ["add", "."], ["commit", "--message", "Everything"]:
        run(*git, *step)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("package", [built_wheel, git_address])
def test_an_installed_package_remembers_in_one_server_and_recalls_in_another(
    package, checkout, make_venv, tmp_path, signet, real_model, monkeypatch
):
    programs = make_venv(tmp_path / "venv")
    python = programs / "python"
    run(
        python, "-m", "pip", "install", "--ignore-installed", "--no-deps", package(python, checkout)
    )
    shutil.rmtree(checkout)
    monkeypatch.setattr(product, "COMMAND", str(programs / "signet"))
    script = "import signet_mcp, signet_store, signet_sync as s; print(s.__file__)"
    assert run(python, "-c", script, cwd=signet.project).startswith(str(tmp_path / "venv"))

    signet.use_model(real_model)
    saving, recalling = signet.serve(), signet.serve(revision="2026-07-28")
    saved = saving.call("memory_store", content="The billing service keeps invoices in PostgreSQL")
    product.eventually(lambda: signet.json("status")["degraded"] == [])
    found = recalling.call("memory_search", query="which database holds customer payments?")
    assert [hit["id"] for hit in found["hits"]] == [saved["id"]]

    prompt = recalling.result("prompts/get", name="recall", arguments={"query": "invoices"})
    assert "invoices" in prompt["messages"][0]["content"]["text"]
    script = "from signet_sync.harnesses import descriptor; print(descriptor.all_harnesses())"
    assert "claude-code" in run(python, "-c", script, cwd=signet.project)
