import yaml
from support.proposing import CONFIG, failure, proposer

from keepgate.firewall import Firewall, load_policy
from keepgate.proposers import default_names

POLICY = {
    "in": [
        {"kind": "prompt_mutation", "max_diff_lines": 1, "vocabulary": "terms.json"},
        {"kind": "parameter_mutation", "scope": "top_k", "bounds": [3, 25]},
        {"kind": "parameter_mutation", "scope": "cutoff", "bounds": [0, 1]},
        {"kind": "sub_agent_topology_mutation"},
    ],
    "out": [{"kind": "prompt_mutation", "scope": "tips"}],
}


def test_the_firewall_allows_every_idea_of_the_default_proposers(tmp_path):
    (tmp_path / "firewall.yaml").write_text(yaml.safe_dump({"jurisdiction": POLICY}))
    (tmp_path / "terms.json").write_text('["card_lost"]')
    policy = load_policy(tmp_path / "firewall.yaml")
    firewall = Firewall(policy, CONFIG)
    names = default_names(policy.room(), has_model=False)
    assert names == ["parameters", "exemplars", "topology", "prune"]
    for name in names:
        propose = proposer(name, *policy.room()["permitted"])
        candidates = [candidate for _ in range(5) for candidate in propose(CONFIG, [failure()])]
        rulings = [firewall.check(CONFIG, CONFIG | candidate) for candidate in candidates]
        assert rulings
        assert [ruling.reason for ruling in rulings if not ruling.allowed] == []
