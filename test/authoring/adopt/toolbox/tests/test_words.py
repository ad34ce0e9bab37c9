def test_nothing_is_lost():
    assert "a b".split() == ["a", "b"]
