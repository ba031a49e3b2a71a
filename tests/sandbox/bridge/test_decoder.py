import json

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sandbox.bridge.channel import Decoder, ProtocolError, Reply, Request, encode

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
FIELDS = st.sampled_from(["id", "op", "body", "within", "re", "value", "error", "kind"])
ODD_VALUES = st.sampled_from([b"1e999", b"NaN", b'"\\ud800"', b'"\xff"', b"9" * 5000, b"[" * 5000, b""])
FRAMES = st.one_of(
    st.binary(),
    ODD_VALUES.map(lambda value: b'{"re":1,"value":%s}' % value),
    st.dictionaries(FIELDS, VALUES).map(lambda message: json.dumps(message).encode()),
).map(lambda frame: len(frame).to_bytes(4, "big") + frame)


def decoded(data, step):
    decoder = Decoder()
    for start in range(0, len(data), step):
        yield from decoder.feed(data[start : start + step])


@seed(3)
@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(FRAMES | st.binary(), max_size=4), st.integers(1, 64))
def test_any_bytes_give_messages_that_can_be_logged_or_a_protocol_error(pieces, step):
    try:
        for message in decoded(b"".join(pieces), step):
            content = message.body if isinstance(message, Request) else message.value
            assert json.dumps(content, allow_nan=False, ensure_ascii=False).encode()
    except ProtocolError as error:
        assert str(error).startswith("sent a")


@seed(3)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(VALUES, max_size=4), st.integers(1, 64))
def test_messages_arrive_whole_however_they_are_cut(values, step):
    data = b"".join(encode({"re": 1, "value": value}) for value in values)
    assert list(decoded(data, step)) == [Reply(1, value) for value in values]
