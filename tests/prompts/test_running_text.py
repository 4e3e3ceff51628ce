import pytest

from longreach.core.text import Source
from longreach.prompts.running_text import RunningText
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter

LINES = [f"    total += price({n}) * count\n" for n in range(40)]


@pytest.mark.parametrize("backward", [False, True])
def test_a_function_that_is_cut_to_meet_a_length_keeps_whole_lines(backward):
    function = "".join(LINES)
    text = RunningText(iter([Source(function, [0, len(function)]).whole()]), Meter(Estimator()), backward=backward)
    for tokens in range(100, 130):
        [span], taken, _ = text.take(tokens, slack=12)
        assert set(str(span).splitlines(keepends=True)) < set(LINES) and tokens - 24 <= taken <= tokens
