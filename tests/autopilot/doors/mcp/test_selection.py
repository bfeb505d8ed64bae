import pytest

from autopilot.doors.mcp.selection import Selection
from autopilot.errors import Invalid

OUTPUT = {"rows": [{"id": number, "name": f"row-{number}"} for number in range(2000)]}


@pytest.mark.parametrize(
    ("expression", "part"),
    [
        ("rows[?id == `7`].name", ["row-7"]),
        ("join(',', rows[:2].name)", "row-0,row-1"),
        ("sort_by(rows, &id)[-1].{n: name}", {"n": "row-1999"}),
        ("missing", None),
    ],
)
def test_an_expression_picks_a_part(expression, part):
    assert Selection(expression).of(OUTPUT) == part


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("rows[", "not a JMESPath expression"),
        ("(" * 999, "not a JMESPath expression"),
        ("nothing(rows)", "Unknown function"),
        ("abs(rows)", r"gives abs\(\) array, not number"),
        ("rows[::0]", "step cannot be zero"),
        ("|".join(["[@,@]"] * 60), "too much work"),
        ("|".join(["{a:@,b:@}"] * 60), "too much work"),
        ("join(to_string(@), rows[].name)", "too much work"),
    ],
    ids=range(8),
)
def test_a_bad_or_greedy_expression_is_refused_with_the_cause(expression, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        Selection(expression).of(OUTPUT)

    assert len(refusal.value.message) < 300
