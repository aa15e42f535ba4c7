from tests.api import surface


def test_the_public_api_is_the_one_in_the_snapshot():
    """A line that has gone or changed may break users. If the change only adds, run `python -m tests.api.surface`."""
    saved, current = set(surface.SNAPSHOT.read_text(encoding="utf-8").splitlines()), set(surface.lines())
    assert {"gone": sorted(saved - current), "new": sorted(current - saved)} == {"gone": [], "new": []}
