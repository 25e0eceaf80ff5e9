"""What the property tests of several parsers share."""

from hypothesis import strategies as st

_awkward = st.sampled_from(["\ud800", "\0", "²", "9" * 5000, 10**30, "0001-01-01T00:00:00+23:00"])
_numbers = st.integers() | st.floats()
json_values = st.recursive(
    _awkward | st.none() | st.booleans() | _numbers | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=4,
)


def mutate(value, data):
    """Replace or remove one field, at any depth."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 7)) == 0:
        return data.draw(json_values)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 5)) == 0:
        del value[key]
    else:
        value[key] = mutate(value[key], data)
    return value


def made_of(*pieces, most=25):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def damaged(whole, data):
    """The bytes with a few overwritten, or cut short."""
    random, changed = data.draw(st.randoms(use_true_random=True)), bytearray(whole)
    for _ in range(random.randint(1, 4)):
        changed[random.randrange(len(whole))] = random.choice([0, 255, random.randrange(256)])
    return bytes(changed[: random.choice([None, None, None, random.randrange(len(whole))])])
