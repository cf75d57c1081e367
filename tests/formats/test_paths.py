"""Paths into JSON values."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsift.errors import UsageError
from evalsift.formats.paths import top_fields, value_at, values_at

KEYS = st.sampled_from("abc")
SCALARS = st.sampled_from([None, True, False, 0, 0.0, 1, 2.5, "", "a", "b"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6)
RECORDS = st.lists(st.fixed_dictionaries({}, optional=dict.fromkeys("abc", VALUES)), min_size=2, max_size=12)
PATHS = [
    *("a", "a.b.c", "a[0]", "a[-1].b", "a[1:]", "a[].b", "a.*", "a[?b].c", "a | [0]", "[a, b.c]", "a.[b, c]"),
    *("a || b", "a && b", "a && b || c", "!a && `0` && 'x'", "a == b", "a != `1`", "a < b", "{x: a, y: b[0]}"),
    *("length(a)", "a && length(b)", "pick(@, a)", "join('-', a)", "map(&type(@), to_array(a))", "not_null(a, b, c)"),
]


@pytest.mark.parametrize("path", PATHS)
@given(RECORDS)
def test_a_path_gives_for_many_records_what_it_gives_for_each(path, records):
    assert repr(values_at(path, records)) == repr([value_at(path, record) for record in records])


def test_a_value_of_the_wrong_type_costs_only_its_own_record():
    assert values_at("length(a)", [{"a": "xy"}, {"a": 3}, {"a": [1]}]) == [2, None, 1]


def test_a_function_that_does_not_exist_is_a_mistake_in_the_settings():
    with pytest.raises(UsageError, match="cannot be followed"):
        values_at("lenght(a)", [{"a": "x"}, {"a": "y"}])


def test_a_comparison_with_null_reads_no_field_of_that_name():
    assert top_fields("_file.task == null && match(_file.stem, 'x')") == {"_file"}
