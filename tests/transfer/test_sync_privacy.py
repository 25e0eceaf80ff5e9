"""Sync never loosens a privacy decision, and never carries more than it must."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.errors import SignetError
from signet_store.tombstones import Tombstone
from tests.support.disk import files_holding
from tests.transfer.machines import all_history, sync

WORDING = "The old vendor contact was Quillfeather Logistics in Antwerp"
START = datetime(2026, 3, 1, tzinfo=UTC)

decisions = st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=6)


@given(decisions, st.randoms(use_true_random=False))
def test_copies_of_a_tombstone_merge_alike_in_any_order_and_stay_erased(flags, chance):
    same = {"evidence": "m_a", "salt": "s", "words": 5, "digest": "d", "probe": 1, "agent": "a"}
    copies = [
        Tombstone(
            **same, project=None, changed_at=START + timedelta(n), erased=erased, lifted=lifted
        )
        for n, (erased, lifted) in enumerate(flags)
    ]

    merged = reduce(Tombstone.merged_with, chance.sample(copies * 2, 2 * len(copies)))

    erasures = [each for each in copies if each.erased]
    assert merged.erased == bool(erasures)
    assert merged.lifted == any(each.lifted for each in erasures or copies[-1:])
    assert merged.changed_at >= copies[-1].changed_at
    assert all(merged.merged_with(each) == merged for each in copies)


@pytest.mark.parametrize("seed", range(2))
def test_an_erasure_outlives_any_forget_or_recovery_in_any_order_of_syncs(machine, seed):
    chance, machines = random.Random(seed), [machine(name) for name in "abc"]
    names = [f"quokka{letter * 4}" for letter in "abcdefgh"]
    ids = [machines[0].person.store(f"The patient {name} sees the clinic") for name in names]
    sync(*machines)
    erased, kept = ids[:-1], ids[-1]

    def act_at_random(steps):
        for _ in range(steps):
            one, target = chance.choice(machines).person, chance.choice(erased)
            with suppress(SignetError):  # There may be nothing to recover.
                match chance.choice("ffffrrrry"):
                    case "f":
                        one.call("memory_forget", ids=[target], reason="r")
                    case "r":
                        one.call("memory_recover", id=target)
                    case "y":
                        one.call("sync")

    act_at_random(10)
    eraser, *others = chance.sample(machines, 3)
    eraser.person.call("memory_erase", ids=erased, reason="r")
    others[0].person.call("memory_forget", ids=erased[:4], reason="later")
    others[0].person.call("memory_recover", id=erased[0])
    act_at_random(20)
    sync(*chance.sample(machines, 3), *chance.sample(machines, 3))

    for each in machines:
        for target in erased:
            with pytest.raises(SignetError, match="cannot be recovered"):
                each.person.call("memory_recover", id=target)
        assert each.person.listed() == [kept]
        each.stop()
        assert [name for name in names if files_holding(each, name)] == names[-1:]


def test_wording_that_a_person_saves_again_after_an_erasure_is_not_erased_again(machine):
    a, b = machine("a"), machine("b")
    gone = a.person.store(WORDING)
    sync(a, b)
    a.person.call("memory_erase", ids=[gone], reason="r")
    sync(a)
    again = a.person.call("memory_store_anyway", content=WORDING)["id"]
    b.person.call("memory_forget", ids=[gone], reason="r")

    sync(a, b, a)

    for each in (a, b, machine("c")):
        assert each.person.search("Quillfeather") == [again]


def test_a_named_agents_erasure_spares_other_agents_on_every_machine(machine):
    a, b = machine("a"), machine("b")
    theirs = a.person.store(f"{WORDING}, until May", private=True)
    own = a.client("reviewer").store(WORDING)
    sync(a, b)

    a.client("reviewer").call("memory_erase", ids=[own], reason="r")
    sync(a, b)

    assert b.person.call("memory_get", id=theirs)["content"] == f"{WORDING}, until May"
    with pytest.raises(SignetError, match="forgotten for good"):
        b.person.call("memory_get", id=own)


def test_a_reason_leaves_only_if_its_memory_did(machine, remote):
    a = machine("a")
    pushed, old = a.person.store("Lunch is at noon"), a.person.store("The vendor is in Belgium")
    sync(a)
    new = a.person.call("memory_modify", id=old, content=WORDING, reason="moved")["id"]
    erased = a.person.store("Morgan is unwell")
    a.person.call("memory_modify", id=erased, tags=["oncology"], reason="about the tumour")
    a.person.call("memory_forget", ids=[pushed], reason="the canteen closed")
    a.person.call("memory_forget", ids=[new], reason="they are being sued")
    a.person.call("memory_erase", ids=[erased], reason="a diagnosis")

    sync(a)

    history = all_history(remote)
    assert "the canteen closed" in history
    assert [w for w in ("sued", "diagnosis", "tumour", "oncology") if w in history] == []
    assert "they are being sued" in a.run("history", new).stdout
