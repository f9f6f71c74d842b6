from support.proposing import CONFIG, failure, proposer


def added(candidates):
    assert all(candidate["exemplars"][:-1] == CONFIG["exemplars"] for candidate in candidates)
    return [tuple(candidate["exemplars"][-1].values()) for candidate in candidates]


def test_new_labels_and_short_inputs_come_first():
    failures = [
        failure("card gone", "card_lost"),
        failure("my transfer is very late indeed", "transfer"),
        failure("late transfer", "transfer"),
        failure("fee?", "fee"),
    ]
    expected = [("late transfer", "transfer"), ("fee?", "fee"), ("card gone", "card_lost")]
    assert added(proposer("exemplars")(failures=failures)) == expected


def test_one_of_several_right_answers_is_shown():
    assert added(proposer("exemplars")(failures=[failure("a", ["", "one", "1"])])) == [("a", "one")]


def test_an_input_is_offered_once():
    propose, failures = proposer("exemplars"), [failure("a"), failure("bb"), failure("I lost my card")]
    offers = [added(propose(failures=failures)) for _ in range(3)]
    assert offers == [[("a", "transfer")], [("bb", "transfer")], []]


def test_long_inputs_and_cases_without_an_answer_are_passed_over():
    assert proposer("exemplars")(failures=[failure("x" * 5000), failure("a", ""), failure("b", [])]) == []


def test_braces_stay_as_they_are_in_a_config_that_had_no_exemplars():
    (candidate,) = proposer("exemplars")({}, [failure('{"a": 1}', "{}")])
    assert candidate == {"exemplars": [{"input": '{"a": 1}', "output": "{}"}]}
