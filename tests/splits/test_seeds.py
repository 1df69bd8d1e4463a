"""A seed must give the same split for ever. If a test here fails, users' test sets have moved."""

import polars as pl
import pytest

import polars_eval as pe
from polars_eval._splits.randomness import hash_keys
from polars_eval._statistics.hashing import random_words

GAMMA = 0x9E3779B97F4A7C15


def mix(word: int) -> int:
    """SplitMix64's output function, in Python's own integers."""
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def hash_key(key: int | str, seed: int) -> int:
    salt = mix(seed + GAMMA)
    if isinstance(key, int):
        return mix(key * GAMMA + salt)
    data = key.encode()
    state = mix(len(data) * GAMMA + salt)
    for start in range(0, len(data), 8):
        state = mix((state ^ int.from_bytes(data[start : start + 8], "little")) + GAMMA)
    return state


def test_the_stream_is_splitmix64():
    well_known = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert random_words(3, seed=1234567).tolist() == well_known
    assert random_words(70_000, seed=-5)[-1] == mix(-5 + 70_000 * GAMMA)


@pytest.mark.parametrize(
    "keys",
    [
        [0, 1, -1, 2**63 - 1, -(2**63)],
        [2**64 - 1],
        ["", "a", "a\0", "12345678", "123456789", "", "żółw 🐢" * 9, "last"],
    ],
)
def test_keys_hash_as_in_plain_python(keys):
    assert hash_keys(pl.Series(keys), seed=3).tolist() == [hash_key(key, 3) for key in keys]


def test_folds_are_dealt_in_the_order_of_the_stream():
    y = [row % 3 == 0 for row in range(200)]
    order = sorted(range(200), key=lambda row: (y[row], mix(7 + (row + 1) * GAMMA)))
    folded = pe.with_folds(pl.DataFrame({"y": y}), pe.KFold(6, stratify="y", seed=7))
    assert folded["fold"].to_list() == [order.index(row) % 6 for row in range(200)]


ROWS = pl.DataFrame(
    {
        "id": range(24),
        "name": [f"customer-{row}" for row in range(24)],
        "y": list("aabacabaabcaaabacaabbaca"),
        "amount": [row * 7 % 24 / 2 for row in range(24)],
        "site": list("pppppqqqqrrrsssttuuvvwxy"),
    }
)


@pytest.mark.parametrize(
    ("scheme", "folds"),
    [
        (pe.KFold(3), "220212221110202101001100"),
        (pe.KFold(3, seed=1), "122210021122000002110112"),
        (pe.KFold(3, stratify="y"), "012122021100011211020220"),
        (pe.KFold(3, stratify="amount"), "122210101000010101212222"),
        (pe.KFold(3, group="site"), "000002222111111112200022"),
        (pe.KFold(3, group="site", stratify="y"), "111110000222111002222200"),
        (pe.KFold(3, key="id"), "102202222222000021212000"),
        (pe.KFold(3, key="name"), "222020022200212111100221"),
        (pe.Holdout(0.3), ".....00..0.0.0..0...0..."),
        (pe.Holdout(0.3, stratify=["y", "amount"]), "......0.0.0.0....0.0.0.."),
        (pe.Holdout(0.3, group="site"), "............0000000....."),
        (pe.Holdout(0.3, key="id"), "0.....0.0...00......0..."),
        (pe.Holdout(0.3, key="name"), "00.0......0.0.0...0..0.."),
    ],
)
def test_released_assignments_do_not_move(scheme, folds):
    assigned = pe.with_folds(ROWS, scheme)["fold"].cast(pl.String).fill_null(".")
    assert "".join(assigned) == folds


def test_released_assignments_of_many_groups_do_not_move():
    rows = pl.select(group=pl.int_range(9000) ** 2 % 20_011 // 3)
    folds = pe.with_folds(rows, pe.KFold(3, group="group"))["fold"]
    assert "".join(map(str, folds.gather_every(300))) == "020200202110112021121010201000"


@pytest.mark.parametrize("option", ["stratify", "group", "key"])
@pytest.mark.parametrize(
    ("column", "dtype"),
    [("site", pl.Categorical), ("site", pl.Enum(list("yxwvutsrqp"))), ("id", pl.UInt8)],
)
def test_how_values_are_stored_does_not_matter(option, column, dtype):
    scheme = pe.KFold(3, **{option: column})
    recast = ROWS.cast({column: dtype})
    assert pe.with_folds(recast, scheme)["fold"].equals(pe.with_folds(ROWS, scheme)["fold"])
