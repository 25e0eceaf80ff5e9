import os

import duckdb
import pytest

from signet_sync.sources.folder import FolderSource
from tests.support.product import eventually

GUIDE = """---
title: Operations guide
tags: [Ops, runbook]
aliases: [playbook]
date: 2026-03-01
---
# Deploying

Ship with the kestrel pipeline.

```sh
# not a heading
make ship
```

## Rolling back

Revert with the osprey script.
"""


def pdf_of(*pages):
    """The smallest PDF that holds one line of text on each page."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for n, text in enumerate(pages):
        stream = f"BT /F1 12 Tf 10 10 Td ({text}) Tj ET"
        resources = "/Resources << /Font << /F1 3 0 R >> >> /MediaBox [0 0 300 300]"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {5 + 2 * n} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\nstartxref\n0\n%%EOF\n".encode()


@pytest.fixture
def notes(home):
    (home / "notes").mkdir()
    (home / "notes" / "guide.md").write_text(GUIDE)
    return home / "notes"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def hits(agent, query):
    return agent.call("memory_search", query=query, kind="document")["hits"]


def test_each_format_is_found_with_its_place_and_a_bad_file_stops_no_other(signet, agent, notes):
    write(notes / "plain.txt", "\nThe heron is in the café.\r\n".encode("utf-16"))
    write(
        notes / "page.html",
        "<html><head><title>Birds</title><script>var ibis</script></head>\n"
        "<body><h1>Waders</h1>\n<p>The <b>avocet</b> wades.</p></body></html>",
    )
    write(notes / "paper.pdf", pdf_of("First page", "The curlew calls"))
    write(notes / "broken.pdf", b"%PDF-1.4 nothing")
    write(notes / "binary.txt", bytes(8) + bytes(range(256)))

    result = signet.json("source", "add", notes)

    failed = {f["path"]: f["cause"] for f in result["files"] if f["outcome"] == "failed"}
    assert result["indexed"] == 4 and len(failed) == 2
    assert "damaged" in failed[f"{notes}/broken.pdf"]
    assert "not a text" in failed[f"{notes}/binary.txt"]
    places = {
        "kestrel": f"{notes}/guide.md:7-14",
        "osprey": f"{notes}/guide.md:16-18",
        "heron": f"{notes}/plain.txt:2",
        "avocet": f"{notes}/page.html:2-3",
        "curlew": f"{notes}/paper.pdf:p2",
    }
    assert {word: hits(agent, word)[0]["locator"] for word in places} == places
    assert hits(agent, "avocet")[0]["content"] == "Waders\n\nThe avocet wades."
    assert hits(agent, "ibis") == []
    by_alias = hits(agent, "playbook")[0]
    assert (by_alias["tags"], by_alias["time"]) == (["ops", "runbook"], "2026-03-01T00:00:00Z")


def test_an_edit_keeps_the_chunks_that_it_does_not_touch(signet, agent, notes):
    signet.json("source", "add", notes)
    [before] = hits(agent, "osprey")
    assert signet.json("source", "sync")["unchanged"] == 1

    write(notes / "guide.md", GUIDE.replace("the kestrel pipeline.", "the\nmerlin pipeline."))
    signet.json("source", "sync", notes)

    [after] = hits(agent, "osprey")
    assert (after["id"], after["locator"]) == (before["id"], f"{notes}/guide.md:17-19")
    assert (len(hits(agent, "merlin")), hits(agent, "kestrel")) == (1, [])


def test_the_leader_follows_saves_renames_and_deletions_and_catches_up(signet, agent, notes):
    write(notes / "old.md", "A plover")
    signet.json("source", "add", notes)

    write(notes / ".draft", "A lapwing")
    (notes / ".draft").replace(notes / "old.md")
    (notes / "guide.md").rename(notes / "manual.md")
    eventually(lambda: hits(agent, "lapwing") and len(agent.listed(kind="document")) == 4)
    assert "manual.md" in hits(agent, "osprey")[0]["locator"] and hits(agent, "plover") == []

    signet.stop()
    (notes / "manual.md").unlink()
    eventually(lambda: len(agent.listed(kind="document")) == 1)


def test_a_folder_that_is_missing_or_unmounted_deletes_nothing(signet, agent, notes, home):
    signet.json("source", "add", notes)
    notes.rename(home / "away")
    assert "is kept" in signet.refusal("source", "sync")
    notes.mkdir()
    assert "empty folder" in signet.refusal("source", "sync")
    assert "source_unavailable" in agent.call("status")["degraded"]
    assert hits(agent, "osprey")

    (home / "away").replace(notes)
    assert signet.json("source", "sync")["unchanged"] == 1
    assert "source_unavailable" not in agent.call("status")["degraded"]


def test_ignore_rules_hidden_folders_and_links_keep_files_out(signet, agent, notes, home):
    write(home / "outside" / "secret.md", "bird outside")
    (notes / "link.md").symlink_to(home / "outside" / "secret.md")
    (notes / "linked").symlink_to(home / "outside")
    os.mkfifo(notes / "pipe.md")
    write(notes / ".gitignore", "build/\n*.tmp.md\n")
    write(notes / "deep" / ".sigignore", "!keep.tmp.md\n")
    write(signet.workspace.root / ".sigignore", "journal*\n")
    for name in ("build/a.md", "b.tmp.md", ".obsidian/c.md", "journal.md", "deep/keep.tmp.md"):
        write(notes / name, f"bird {name}")

    signet.json("source", "add", notes)
    assert [hit["content"] for hit in hits(agent, "bird")] == ["bird deep/keep.tmp.md"]

    write(signet.workspace.root / ".sigignore", "deep/\n")
    eventually(lambda: [hit["content"] for hit in hits(agent, "bird")] == ["bird journal.md"])


def test_a_private_span_is_dropped_whole_even_across_headings(signet, agent, notes):
    diary = "# One\nA swift\n<private>\n# Two\nA nightjar\n</private>\n# Three\nA swan"
    write(notes / "diary.md", diary)
    signet.json("source", "add", notes / "diary.md")

    assert hits(agent, "swift") and hits(agent, "swan") and hits(agent, "nightjar") == []


def test_removing_a_source_purges_its_chunks_and_leaves_its_files(signet, agent, notes, home):
    memory = agent.store("The osprey is a memory too")
    signet.json("source", "add", notes)
    assert signet.json("source", "add", notes)["indexed"] == 0
    assert "overlaps" in signet.refusal("source", "add", notes / "guide.md")
    assert "does not exist" in signet.refusal("source", "add", home / "nowhere")

    assert signet.json("source", "remove", notes)["chunks"] == 3
    assert agent.search("osprey") == [memory]
    assert signet.json("source", "list")["sources"] == []
    assert (notes / "guide.md").read_text() == GUIDE


def test_wiki_links_become_graph_links_and_go_with_their_source(signet, agent, notes):
    write(notes / "Billing.md", "# Billing\nIt needs [[infra/Postgres|the db]], not `[[Code]]`.")
    write(notes / "Index.md", "# Index\n- [[Billing]]")
    signet.json("source", "add", notes)

    links = agent.call("knowledge_expand", entity="Billing")["links"]
    assert sorted((link["entity"], link["to"]) for link in links) == [
        ("Billing", "Postgres"),
        ("Index", "Billing"),
    ]
    signet.json("source", "remove", notes)
    assert agent.call("knowledge_tree")["entities"] == []


def test_a_note_is_found_by_its_name_title_aliases_and_properties(signet, agent, notes):
    write(notes / "Billing.md", '---\nowner: "[[Priya]]"\naliases: [invoicer]\n---\n')
    write(
        notes / "Search.md", "---\nteam:\n  lead: Omar\ntags: [storefront]\n---\nRebuilt nightly."
    )
    write(notes / "Ledger.md", "---\ntitle: Accounts\n---\nClosed monthly.")
    write(notes / "Warehouse.md", "")
    signet.json("source", "add", notes)

    places = {
        **dict.fromkeys(["Billing", "invoicer", "Priya"], "Billing.md:1-4"),
        **dict.fromkeys(["Omar", "storefront"], "Search.md:1-5"),
        "Ledger": "Ledger.md:1",
        "Warehouse": "Warehouse.md:1",
    }
    found = {word: hits(agent, word)[0]["locator"] for word in places}
    assert found == {word: f"{notes}/{place}" for word, place in places.items()}
    assert agent.call("knowledge_expand", entity="Billing")["links"][0]["to"] == "Priya"


def test_a_note_that_an_earlier_reader_indexed_gains_its_properties(signet, agent, notes):
    write(note := notes / "Search.md", "Rebuilt nightly.")
    signet.json("source", "add", note)
    [before] = hits(agent, "nightly")
    signet.stop()
    write(note, "---\nowner: Omar\n---\nRebuilt nightly.")
    found = note.stat()
    with duckdb.connect(str(signet.workspace.database)) as store:  # As the first release left it.
        fingerprint = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
        store.execute("UPDATE source_items SET fingerprint = ?", [fingerprint])

    eventually(lambda: hits(agent, "Omar"))
    assert hits(agent, "nightly")[0]["id"] == before["id"]


def test_installed_packages_are_skipped_and_the_reply_says_so(signet, agent, notes):
    for name in ("node_modules/x", "py/lib", "app/dist", "dist", "env"):
        write(notes / name / "README.md", f"bird {name}")
    write(notes / "py" / "pyvenv.cfg", "")
    write(notes / "app" / "package.json", "{}")

    said = signet.run("source", "add", notes).stdout

    assert {hit["content"] for hit in hits(agent, "bird")} == {"bird dist", "bird env"}
    assert all(f"skipped  {notes}/{name}:" in said for name in ("node_modules", "py", "app/dist"))

    write(notes / ".sigignore", "!node_modules/\n")
    assert len(signet.json("source", "sync")["skipped"]) == 2
    assert len(hits(agent, "bird")) == 3


def test_a_link_that_the_gate_refuses_stops_no_other(signet, agent, notes):
    write(notes / "A.md", "It needs [[Postgres]] to run.")
    write(notes / "B.md", "[[Redis]]")
    write(notes / "C.md", "It needs [[Postgres]] too.")
    signet.json("source", "add", notes)

    links = agent.call("knowledge_expand", entity="Postgres")["links"]
    assert sorted(link["entity"] for link in links) == ["A", "C"]


def test_a_listing_that_cannot_open_a_folder_does_not_take_it_for_gone(notes, monkeypatch):
    write(notes / "locked" / "a.md", "A rail")
    scandir = os.scandir

    def refusing(folder):
        if folder.name == "locked":
            raise PermissionError
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)  # Permissions do not stop root.
    listing = FolderSource(notes, notes / ".sigignore").listing({})

    assert [listing.lacks(key) for key in ("locked/a.md", "guide.md", "b.md")] == [
        False,
        False,
        True,
    ]
