"""The search, with the real gate, on small agents whose truth is known."""

import random
from statistics import mean

import pytest
from support.agents import SHAPES, agent_for
from support.nights import Project, anything
from support.world import REGIMES, World

from keepgate.gate import Rules, level_of
from keepgate.search import MEMORY, Entry, Search, Terms, Trial
from keepgate.search.evidence import MOST_EDITS, Evidence


class Scripted:
    """Offers fixed edits once. `score` gets the mixture and a number from 0 to 1 that is fixed for a case."""

    charge = 0

    def __init__(self, edits, score, cost=lambda mixture: 1.0, cases=300, seed=0):
        self.edits = [Entry(edit, edit) if isinstance(edit, str) else edit for edit in edits]
        self.score, self.cost, self.cases = score, cost, cases
        self.hardness = [World(seed).uniform(case) for case in range(cases)]

    def propose(self, best, failures):
        return self.edits

    def run(self, mixture, case):
        return float(self.score(mixture, self.hardness[case])), self.cost(mixture)

    def truth(self, mixture):
        return mean(self.run(mixture, case)[0] for case in range(self.cases)), self.cost(mixture)


def run(agent, budget, **options):
    project = Project(agent, **options)
    project.run(budget)
    assert project.spent <= budget
    return project


def levels(name, count):
    return [Entry(f"{name}={n}", name, value=n) for n in range(count)]


def new_search(cases=100):
    return Search([str(n) for n in range(cases)], Terms(100, level_of(1), Rules()), seed=0, concurrency=8)


def test_many_small_effects_add_up():
    gains = [run(agent_for(REGIMES["young"], seed), 1500).result()[0] for seed in range(3)]
    assert mean(gains) > 0.09


@pytest.mark.parametrize(("shape", "least"), [("router", 0.55), ("router-graded", 0.4), ("labels", 0.4)])
def test_a_few_large_effects_are_found_on_a_small_budget(shape, least):
    assert mean(run(agent_for(SHAPES[shape], seed), 400).result()[0] for seed in range(4)) > least


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("pool", [None, 1])
def test_fixed_candidates_are_settled_promptly(seed, pool):
    agent = Scripted(
        ["good", "bad"], lambda m, h: h < 0.5 + 0.3 * ("good" in m) - 0.3 * ("bad" in m), seed=seed
    )
    project = run(agent, 5000, pool=pool)
    assert project.live == ("good",)
    assert project.spent < 1000


def test_a_pool_of_one_tries_one_edit_at_a_time():
    project = run(Scripted(list("abc"), lambda m, h: h < 0.5 - 0.2 * len(m)), 2000, pool=1)
    assert {trial.mixture for trial, *_ in project.history} == {(), ("a",), ("b",), ("c",)}


def test_levels_that_share_a_gain_give_one_winner_and_an_idle_parameter_seldom_moves():
    def score(mixture, hardness):
        return hardness < 0.25 and any(f"k={n}" in mixture for n in (2, 3, 4, 5))

    edits = levels("k", 6) + levels("idle", 6)
    ends = [run(Scripted(edits, score, seed=seed), 1500).live for seed in range(6)]
    assert all(score(live, 0) for live in ends)
    assert sum(len(live) > 1 for live in ends) <= 1


def test_of_five_edits_that_fix_the_same_cases_at_most_two_are_kept():
    agent = Scripted(list("abcde"), lambda m, h: h < 0.5 or (h < 0.8 and bool(m)), lambda m: 1 + 0.2 * len(m))
    assert len(run(agent, 1000).live) in (1, 2)


def test_a_gain_that_cannot_pay_for_its_cost_is_left_out():
    agent = Scripted(
        ["good", "dear", "padding"],
        lambda m, h: h < 0.4 + 0.2 * ("good" in m) + 0.04 * ("dear" in m),
        lambda m: 1 + 3 * ("dear" in m) + 0.1 * ("padding" in m),
    )
    assert run(agent, 1500).live == ("good",)


@pytest.mark.parametrize("passing", [0.7, 1.0])
def test_a_saving_at_no_loss_is_released(passing):
    agent = Scripted(
        ["short", "idle"], lambda m, h: h < passing, lambda m: 1 - 0.3 * ("short" in m), cases=600
    )
    assert run(agent, 2000).live == ("short",)


def test_a_target_that_ignores_the_config_shows_no_gain():
    project = Project(Scripted(list("abcdef") + levels("k", 5), lambda m, h: h < 0.6))
    standing = project.run(3000).refit(anything)
    assert (standing.best, standing.gain, project.verdicts) == ((), 0, [])
    assert project.spent < 1500


def test_noise_is_seldom_worth_a_look():
    draw = random.Random(0)
    agents = [Scripted(list("abcdefgh"), lambda m, h: draw.gauss(h, 0.3) < 0.6, seed=s) for s in range(8)]
    assert sum(len(run(agent, 600).verdicts) for agent in agents) <= 1


def test_it_ends_when_everything_passes():
    assert run(agent_for(World(ability=20), 0), 10_000).spent < 1000


@pytest.mark.parametrize("cases", [0, 1, 4])
def test_it_ends_with_hardly_any_cases(cases):
    assert run(Scripted(["a", "b"], lambda m, h: "a" in m, cases=cases), 10_000).spent <= 4 * cases


def test_every_trial_is_new_allowed_and_fair():
    def fits(mixture):
        return len(mixture) <= 4

    project = run(agent_for(REGIMES["young"], 1, cases=100), 900, fits=fits)
    trials = [trial for trial, *_ in project.history]
    assert len({(frozenset(t.mixture), t.case) for t in trials}) == len(trials) > 300
    assert all(fits(t.mixture) for t in trials) and fits(project.live)
    assert not any(t.case in project.entries[id].written_from for t in trials for id in t.mixture)


def test_levels_of_one_factor_are_never_on_together_even_with_a_live_one():
    search = new_search()
    for n, entry in enumerate(levels("k", 4)):
        search.add(entry, "open" if n else "live")
    assert {t.mixture for t in search.plan(0, 3000, anything)} == {(f"k={n}",) for n in range(4)}


def test_an_edit_gets_no_credit_on_the_cases_it_was_written_from():
    search = new_search()
    search.add(Entry("a", "a", written_from=frozenset(map(str, range(30)))))
    for case in range(100):
        search.observe(Trial((), str(case)), case >= 50, None)
        search.observe(Trial(("a",), str(case)), case >= 50 or case < 30, None)
    assert search.refit(anything).best == ()


def test_an_edit_that_gains_by_refusing_is_dropped():
    search = new_search()
    search.add(Entry("refuse", "refuse"))
    for case in range(100):
        search.observe(Trial((), str(case)), case < 30, None, 0)
        search.observe(Trial(("refuse",), str(case)), case < 70, None, 1)
    standing = search.refit(anything)
    assert standing.best == ()
    assert "refusals" in standing.dropped[0].reason


def test_what_is_no_evidence_changes_nothing():
    search = new_search()
    search.add(Entry("a", "a"))
    for case, score in [("0", None), ("1", float("nan")), ("2", 7), ("gone", 1)]:
        search.observe(Trial(("a",), case), score, float("inf"))
    assert search.refit(anything).best == ()
    assert search.estimate("a").trials == 0


def test_the_next_run_starts_from_what_this_one_learned():
    project = Project(agent_for(SHAPES["router"], 0))
    before = project.screen(project.resume(), 400)
    after = project.resume().refit(anything)
    assert after.gain == pytest.approx(before.gain, abs=0.1)
    assert after.gain > 0.3


def test_a_small_error_budget_is_not_spent_on_a_modest_gain():
    project = Project(Scripted(["a"], lambda m, h: h < 0.5 + 0.1 * ("a" in m), cases=400))
    search = project.resume()
    project.screen(search, 2000)
    assert search.worth_a_look(1000)
    search.terms = Terms(160, level_of(1000), Rules())
    assert not search.worth_a_look(1000)


@pytest.mark.parametrize("lifetime", [1, 1000])
def test_a_refit_sees_a_bounded_table(lifetime):
    evidence = Evidence([str(n) for n in range(500)])
    for n in range(2 * MEMORY):
        evidence.add(Trial((str(n // lifetime),), str(n % 500)), 1, None, None)
    table = evidence.table([])
    assert len(table.on) == min(MEMORY, MOST_EDITS * lifetime)
    assert [table.edits[c] for c in table.on.argmax(axis=1)] == [str(n // lifetime) for n in table.serial]


def test_parameter_levels_are_tried_across_the_cases_and_other_edits_on_a_telling_few():
    def cases_tried(edits):
        draw = random.Random(0)
        project = Project(Scripted(edits, lambda m, h: draw.gauss(h, 0.1) < 0.5, cases=2000))
        project.screen(project.resume(), 1500)
        trials = [trial for trial, *_ in project.history][:600]
        return len({trial.case for trial in trials}) / len(trials)

    assert cases_tried(levels("k", 8)) > 1.3 * cases_tried(list("abcdefgh"))
