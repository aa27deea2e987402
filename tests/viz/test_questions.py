"""The quiz: right work counts, wrong work does not, and nothing on screen gives the answer."""

import math

import pytest
from viz_examples import diamond, random_graph

from micrograd import Value, backprop


def questions(steps):
    return [question for frame in steps._timeline.frames for question in frame.questions]


def accepts(question, x):
    return question.low <= x <= question.high


def test_work_from_rounded_numbers_counts():
    question = questions(backprop((Value(2) * 2 + 0.5).tanh()))[0]
    assert accepts(question, 1 - 0.9998**2) and accepts(question, 1 / math.cosh(4.5) ** 2)
    assert not any(accepts(question, x) for x in (0, 1 - 0.9998, 1, -question.answer))


def test_zero_counts_for_a_rounding_error_but_not_for_a_small_gradient():
    x = Value(1.0)
    last = questions(backprop(x * -0.3 + x * 0.2 + x * 0.1))[-1]
    assert last.answer != 0 and accepts(last, 0) and not accepts(last, 0.01)
    assert accepts(questions(backprop(x * 1e-16))[0], 0)
    assert not accepts(questions(backprop(x * 1e-6))[0], 0)


@pytest.mark.parametrize("seed", range(20))
def test_the_tables_own_numbers_count_and_a_forgotten_term_does_not(seed):
    for frame in backprop(random_graph(seed))._timeline.frames:
        if len(frame.questions) == len(frame.table) - 1:
            for question, row in zip(frame.questions, frame.table[1:]):
                upstream, local, share, before, after = map(float, row[2:])
                assert accepts(question, before + upstream * local) and accepts(question, after)
                if min(abs(before), abs(share)) > 0.02 * max(abs(before), abs(share)):
                    assert not accepts(question, before) and not accepts(question, share)


@pytest.mark.parametrize("mistake", ["overwrite", "unsorted", "stale"])
def test_a_replay_says_what_it_asks_and_hides_the_right_gradient(mistake):
    timeline = backprop(diamond()[2], mistake)._timeline
    for frame in timeline.frames:
        complete = {timeline.slots[s].box for s, _, state in frame.changes if state != "partial"}
        graded = [
            timeline.slots[s] for s, _, _ in frame.changes if timeline.slots[s].role == "grad"
        ]
        for slot in (timeline.slots[s] for s, _, _ in frame.changes):
            assert slot.role != "right" or slot.box in complete & {other.box for other in graded}
        for question, row in zip(frame.questions, frame.table[1:]):
            assert question.text.startswith("With the mistake,")
            assert question.answer == float(row[6])
            assert {"→ after", "should end at"} <= {frame.table[0][c] for c in frame.secret}


def test_a_near_miss_is_wrong_where_nothing_is_rounded():
    (question,) = questions(backprop(Value(2) * 11))
    assert accepts(question, 11) and not accepts(question, 10.9)
