"""The verdict agrees with the planted truth, with the findings, and with what the trials can show."""

import html
import random
import re

import pytest
from report.made_runs import at, make_profile, make_run, rate

import longreach
from longreach.analysis.corrected_scores import review_order
from longreach.core.lengths import parse_tokens
from longreach.report.data.reading import read_results, read_runs
from longreach.store.reviews import save_review
from longreach.store.run import Store
from longreach.store.searches import SearchRecord
from standin import Reader

LAYOUTS, SHORT, LONG = ("ABN", "NABN", "NAB", "ANB"), 400, 900
#: For each planted weakness: the reader, and whether it fails at LONG with a layout and a number of needles.
PLANTED = {
    "length": (Reader(max_length=600), lambda layout, needles: True),
    "depth": (Reader(blind=(0.4, 0.6), blind_from=600), lambda layout, needles: layout == "NABN"),
    "distance": (Reader(max_distance=500), lambda layout, needles: layout == "ANB"),
    "hops": (Reader(max_hops=3, blind_from=600), lambda layout, needles: needles == 4),
    "none": (Reader(), lambda layout, needles: False),
}
#: How the page, at its top or in its findings, blames each cause.
BLAMES = {
    "length": r"[Ll]ength itself hurts|length itself is a cause|cause is probably length",
    "depth": r"depends on where|evidence at a depth of \S+( \(\w+\))? (probably )?costs",
    "distance": r"join facts that stand far|distance between the pieces of evidence \(\w+\) (probably )?costs",
    "hops": r"long chains of facts|a chain of \d+ needles (probably )?costs",
    "direction": r"against the order|asking backward (probably )?costs",
}
#: How the findings clear each cause.
CLEARS = {
    "length": r"length itself is not shown",
    "depth": r"evidence at a depth of [^.]* no clear difference",
    "distance": r"distance between the pieces[^.]* no clear difference",
    "hops": r"a chain of \d+ needles shows no clear difference",
}


def texts(path):
    """The first screen's text, and the findings."""
    page = path.read_text(encoding="utf-8")
    top, rest = (re.search(rf'<section id="{name}".*?</section>', page, re.S)[0] for name in ("verdict", "findings"))

    def plain(markup):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())

    return plain(top), [plain(item) for item in re.findall(r"<li>(.*?)</li>", rest, re.S)]


@pytest.mark.parametrize("planted", PLANTED)
def test_no_sentence_contradicts_the_planted_truth_or_another_sentence(standin, tmp_path, planted):
    reader, fails = PLANTED[planted]
    study = longreach.Study(
        task="needle-chain",
        settings={"needles": [2, 4]},
        layouts=LAYOUTS,
        lengths=[SHORT, LONG],
        **standin(reader).keys,
    )
    for samples in (3, 5, 30):
        top, findings = texts(longreach.run(study.with_(samples=samples), out=tmp_path, reuse=True).report())
        whole = " ".join([top, *findings])
        blamed = {kind for kind, words in BLAMES.items() if re.search(words, whole)}
        assert blamed <= {planted}
        assert samples < 30 or planted == "none" or re.search(BLAMES[planted], top)
        assert not re.search(r"NABN|gold|n =|baseline", top)
        assert not any(re.search(BLAMES[kind], top) and re.search(words, whole) for kind, words in CLEARS.items())
        assert ("No drop in quality" in top) <= (planted == "none")
        assert samples < 30 or planted != "none" or "No drop in quality" in top
        if limit := re.search(r"Keep prompts under about (\S+) tokens", top):
            assert SHORT <= parse_tokens(limit[1].replace(",", "")) <= LONG
            assert not any(re.search("[Kk]eep prompts", finding) for finding in findings)
        assert bool(limit) or samples < 30 or planted == "none"

        judged = set()
        for finding in findings:
            for clause in re.split(r"(?<=\.) (?=With )", finding):
                if not (claim := re.search(r"no fall was seen|scores fall under the bar|it is not settled", clause)):
                    continue
                needles = int(re.search(r"needles=(\d)", finding)[1])
                named = re.findall(r"\b[ABN]{3,4}\b", clause[: claim.start()]) or LAYOUTS
                if samples == 30 or claim[0] != "it is not settled":
                    assert {fails(layout, needles) for layout in named} == {claim[0] != "no fall was seen"}, clause
                assert f"hold up to {LONG}" not in clause or claim[0] == "no fall was seen"
                judged |= {(layout, needles) for layout in named}
        assert len(judged) == 2 * len(LAYOUTS)


def results_of(*folders, **bar):
    stores = [Store.read(folder) for folder in folders]
    try:
        return read_results(read_runs(stores), **bar)
    finally:
        for store in stores:
            store.database.close()


UNCHECKED = [{"score": 0.0, "delivery_unchecked": True}] * 30


@pytest.mark.parametrize(
    ("outcomes", "basis", "words"),
    [
        ({at(0): rate(30), at(1000): rate(30), at(4000): rate(3)}, "estimate", "No cause is confirmed"),
        ({at(0): rate(30), at(1000): rate(30), at(4000): rate(30)}, "shown", "test further with longer --lengths"),
        ({at(0): rate(5, 5), at(4000): rate(5, 5)}, None, "more --samples"),
        ({at(0): rate(15, 15), at(4000): rate(15, 15)}, "tried", "likely, not guaranteed"),
        ({at(0): rate(30), at(1000): rate(30), at(4000): ["overflow"] * 30}, "shown", "did not take prompts of 4k"),
        ({at(0): rate(30), at(1000): rate(30), at(4000): UNCHECKED}, "shown", "server may be cutting"),
        ({at(0): rate(2), at(4000): rate(2)}, None, "Even in a short prompt it scored only 7%"),
        ({at(0): rate(30), at(4000): ["error"] * 30}, None, "Too many trials have no score"),
        ({at(0): rate(27)}, None, "no length was tested"),
        ({at(0): ["pending"] * 3, at(1000): ["pending"] * 3}, None, "longreach resume"),
    ],
)
def test_a_limit_of_the_test_is_never_worded_as_the_models(tmp_path, outcomes, basis, words):
    [verdict] = results_of(make_run(tmp_path, outcomes)).verdicts
    assert verdict.advice.basis == basis
    assert words in " ".join(verdict.sentences())
    assert verdict.answer.startswith("Keep prompts under") == (basis == "estimate")


def test_a_search_that_ran_out_of_budget_says_so_and_what_more_would_cost(tmp_path):
    make_profile(tmp_path, {1000: 30, 4000: 30}, search=SearchRecord(at(1).axes, "budget", 8_000))
    [verdict] = results_of(tmp_path).verdicts
    assert verdict.answer == "No drop in quality was seen up to 4k tokens."
    assert re.match(r"The budget ended the test here. About \d+k prompt tokens more would .* up to 8k", verdict.action)


def curve(model, baseline, *rights, **axes):
    lengths = zip((1000, 2000, 4000, 8000), rights, strict=True)
    return {at(0, model=model, **axes): rate(baseline, 60)} | {
        at(n, model=model, **axes): rate(r, 60) for n, r in lengths
    }


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (curve("b", 60, 60, 60, 60, 0), ["b handles longer prompts than a."]),
        (curve("b", 60, 60, 0, 0, 0), ["Neither model is shown to handle longer prompts."]),
        (curve("b", 42, 42, 42, 42, 42), ["b handles longer prompts than a.", "But it starts lower"]),
        (curve("b", 60, 60, 60, 60, 0, task="distance"), ["These models cannot be ranked."]),
        (curve("b", 60, 60, 60, 60, 0, filler="code"), ["These models cannot be ranked."]),
    ],
)
def test_models_are_ranked_only_on_the_same_test(tmp_path, second, words):
    ranking = results_of(make_run(tmp_path, curve("a", 60, 60, 0, 0, 0) | second)).ranking
    assert [line[: len(start)] for line, start in zip(ranking, words, strict=False)] == words


@pytest.mark.parametrize("share", [0.3, 1])
@pytest.mark.parametrize("layouts", [["scatter"], ["depth:0%", "depth:100%"]], ids=["scatter", "ends"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("judged", "true"), [(0.4, 0.98), (0.98, 0.4), (0.5, 0.8)], ids=["harsh", "lenient", "near"])
def test_after_reviews_the_figures_support_their_sentences(tmp_path, judged, true, seed, layouts, share):
    rng = random.Random(seed)
    luck = {at(n, layout): [rng.random() for _ in range(40)] for n in (0, 1000, 4000, 8000) for layout in layouts}
    outcomes = {c: [float(c.length < 4000 or draw < judged) for draw in own] for c, own in luck.items()}
    with Store.write(make_run(tmp_path, outcomes)) as store:
        for trial in review_order(store.trials.all())[: round(40 * len(luck) * share)]:
            save_review(store, trial.id, trial.condition.length < 4000 or luck[trial.condition][trial.problem] < true)
    summary = longreach.load(tmp_path).summary()
    [advice] = summary["advice"]
    for dip in re.findall(r"dip under the bar \((\d+)%", " ".join(reach["reason"] or "" for reach in summary["reach"])):
        assert int(dip) <= 85
    scores = [int(score) for score in re.findall(r"it scored (\d+)%", advice["why"])]
    scores += [100 - int(loss) for loss in re.findall(r"(\d+) points lower", advice["why"])]
    assert scores and all(abs(score - 100 * true) < (15 if share == 1 else 30) for score in scores), advice["why"]
    if true > 0.9:
        assert advice["kind"] != "limit" and not advice["causes"], advice
