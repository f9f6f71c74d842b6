from support.proposing import proposer, rule


def test_the_longest_go_first_and_each_is_offered_once():
    propose = proposer("prune", rule("prompt"), rule("prompt", "system_prompt", vocabulary=["card_lost"]))
    assert propose() == [
        {"tips": []},
        {"exemplars": []},
        {"system_prompt": "Use card_lost for a missing card.\n\nBe brief.\nMessage: {message}\n"},
    ]
    assert propose() == [
        {"system_prompt": "You route messages.\nUse card_lost for a missing card.\n\nMessage: {message}\n"}
    ]
    assert propose() == []


def test_a_term_may_lose_any_mention_but_its_last():
    propose = proposer("prune", rule("prompt", vocabulary=["card_lost", "a_fee"]))
    candidates = propose({"system_prompt": "card_lost or a_fee\ncard_lost\na_fee_waiver"})
    assert {candidate["system_prompt"] for candidate in candidates} == {
        "card_lost or a_fee\ncard_lost",
        "card_lost or a_fee\na_fee_waiver",
    }


def test_only_permitted_prompts_are_pruned_and_never_to_nothing():
    propose = proposer("prune", rule("prompt", "writer"), rule("prompt", "system_prompt"))
    config = {"system_prompt": "Only line.\n", "prompts": {"writer": "aa\nb", "judge": "c\nd"}, "tips": [{}]}
    assert propose(config) == [
        {"prompts": {"writer": "b", "judge": "c\nd"}},
        {"prompts": {"writer": "aa", "judge": "c\nd"}},
    ]
