"""The parts of the test kit that the suite's own world overrides or does not use."""

import pytest

from stoker.sdk.testing import World, as_files, hot, resource


def test_events_come_oldest_first_and_a_wrong_ending_says_why(tmp_path):
    files = as_files(inner=hot({"leaf": resource("OS::Heat::TestResource", fail=True)}))
    with World(tmp_path) as world:
        stack = world.start(hot({"a": resource("inner.yaml")}), name="shop", files=files)
        with pytest.raises(AssertionError, match=r"CREATE_FAILED: .*resources\.leaf"):
            stack.settle("CREATE_COMPLETE")

        assert [name for name, _ in stack.history()] == ["shop", "a", "a", "shop"]
        assert "leaf" in {event.name for event in stack.events(nested=True)}
