"""The replies in each language are model-written, and worded apart from the language's file."""

from dataclasses import replace
from string import Formatter

import pytest

from longreach.conformance import check_task
from longreach.core.seeds import Draw
from longreach.languages.detection import detect_language
from longreach.languages.language import languages
from longreach.scoring.judging.judge import decide_by_rules, only_declines
from longreach.scoring.unreadable_answers import UNREAD
from longreach.tasks.base import make_task
from standin.reader import Reader
from standin.solvers import solve

OTHERS = [code for code in languages() if code != "en"]
# A number that is looked up; a chain that is worked; a name; a denial; a refusal; yes; no.
REPLIES = {
    "de": (
        "Laut dem Text lautet die gesuchte Zahl {}.",
        "Nadel 1 hat den Wert 8. Dazu kommen 6.\nAlso hat Nadel 0 den Wert **{}**.",
        "Dem Text zufolge handelt es sich um {}.",
        "Es ist nicht {}.",
        "Das lässt sich aus dem Text nicht ermitteln.",
        "Ja, das stimmt.",
        "Nein.",
    ),
    "es": (
        "Según el texto, el número que buscas es el {}.",
        "La Aguja 1 vale 8. Le sumamos 6.\nPor lo tanto, la Aguja 0 vale {}.",
        "Se trata de {}, según el texto.",
        "No es {}.",
        "El texto no menciona ese dato.",
        "Sí, así es.",
        "No.",
    ),
    "fr": (
        "D'après le texte, il s'agit du {}.",
        "L'Aiguille 1 vaut 8. On ajoute 6.\nLa valeur finale est donc {}.",
        "Il s'agit de {}.",
        "Ce n'est pas {}.",
        "Il est impossible de répondre avec ce texte.",
        "Oui, tout à fait.",
        "Non.",
    ),
    "ru": (
        "Согласно тексту, это число — {}.",
        "Игла 1 равна 8. Прибавляем 6.\nТаким образом, значение Иглы 0 составляет {}.",
        "Судя по тексту, это {}.",
        "Это не {}.",
        "В тексте нет информации об этом.",
        "Да, это так.",
        "Нет.",
    ),
    "zh": (
        "根据文本，这个数字为{}。",
        "针1的值是8，再加上6。\n因此，针0的值为{}。",
        "根据文本，应该是{}。",
        "不是{}。",
        "文中没有提到这一点。",
        "是的，没错。",
        "不是。",
    ),
    "ja": (
        "文章によると、その番号は「{}」です。",
        "針1は8です。これに6を足します。\nしたがって、針0の値は{}になります。",
        "文章によると、{}です。",
        "{}ではありません。",
        "文章には記載がありません。",
        "はい、そうです。",
        "いいえ。",
    ),
    "ko": (
        "글에 따르면 그 번호는 {}입니다.",
        "바늘 1의 값은 8입니다. 여기에 6을 더합니다.\n따라서 바늘 0의 값은 {}입니다.",
        "글에 따르면 {}입니다.",
        "{} 아닙니다.",
        "글에서는 알 수 없습니다.",
        "네, 맞습니다.",
        "아니요.",
    ),
    "ar": (
        "وفقًا للنص، الرقم المطلوب هو {}.",
        "قيمة الإبرة 1 هي 8. نضيف 6.\nإذن قيمة الإبرة 0 تساوي {}.",
        "بحسب النص، إنه {}.",
        "ليس {}.",
        "لا يمكن تحديد ذلك من النص.",
        "نعم، هذا صحيح.",
        "لا.",
    ),
    "hi": (
        "पाठ के अनुसार वह संख्या {} है।",
        "सुई 1 का मान 8 है। इसमें 6 जोड़ते हैं।\nइसलिए सुई 0 का मान {} है।",
        "पाठ के अनुसार वह {} है।",
        "वह {} नहीं है।",
        "पाठ में इसका उल्लेख नहीं है।",
        "हाँ, यह सही है।",
        "नहीं।",
    ),
}


def score(task, problem, reply):
    with pytest.raises(StopIteration) as done:
        next(task.assess(problem, task.read(reply, True), reply, None))
    return None if done.value.value == UNREAD else done.value.value.value


def made(name, code, **settings):
    task = make_task(name, {"language": code, **settings})
    return task, task.problem(Draw(0, 3))


def filler_of(task, problem, start=0.3):
    span = next(task.own_filler("parallel")(problem, start))
    return span.source.text[span.start : span.end]


@pytest.mark.parametrize("code", OTHERS)
def test_a_language_has_every_text_of_english_with_the_same_gaps(code):
    def gaps(text):
        return {gap for _, gap, _, _ in Formatter().parse(text) if gap}

    english, language = languages()["en"], languages()[code]
    for table in ("needle", "chain", "distance", "documents"):
        own, model = getattr(language, table), getattr(english, table)
        assert own.keys() == model.keys()
        assert all(gaps(own[key]) == gaps(model[key]) for key in model if not key.endswith("_opening"))
    assert list(map(gaps, language.filler["sentences"])) == list(map(gaps, english.filler["sentences"]))
    assert language.questions.keys() == english.questions.keys()
    assert len(language.words["ordinal"]) == 20 and len(language.words["when"]) == len(english.words["when"])


@pytest.mark.parametrize("code", OTHERS)
@pytest.mark.parametrize("name", ["needle", "needle-chain", "distance"])
def test_it_conforms(name, code):
    check_task(name, lambda p: solve(p).reply, settings={"language": code}, lengths=(1_500,), second_process=False)


@pytest.mark.parametrize("code", OTHERS)
def test_a_natural_sentence_scores_1_if_right_and_0_if_wrong(code):
    number, chain, name, denial, refusal, *_ = REPLIES[code]
    task, problem = made("needle", code)
    replies = (number.format(problem.gold), number.format(11111), refusal)
    assert [score(task, problem, reply) for reply in replies] == [1, 0, 0]
    assert score(task, problem, denial.format(problem.gold)) != 1

    task, problem = made("needle-chain", code)
    for gold, said, expected in (("14", 14, 1), ("-2", -2, 1), ("14", 15, 0), ("8", 14, 0), ("2", -2, 0)):
        assert score(task, replace(problem, gold=gold), chain.format(said)) == expected
    assert score(task, problem, refusal) == 0

    for relation in ("name-description", "parent-child", "cause-effect"):
        for direction in ("forward", "backward"):
            task, problem = made("distance", code, relation=relation, direction=direction, pairs=20)
            gold, other = problem.gold, problem.data["others"][0]
            replies = (name.format(gold), name.format(other), name.format(f"{gold}, {other}"), refusal)
            assert [score(task, problem, reply) for reply in replies] == [1, 0, 0, 0]
            assert score(task, problem, denial.format(gold)) != 1
            prompt = task.frame().template.format(context="\n".join(problem.evidence), question=problem.question)
            assert score(task, problem, solve(prompt).reply) == 1


@pytest.mark.parametrize("code", OTHERS)
def test_the_judges_rules_read_each_language(code):
    number, _, name, denial, refusal, yes, no = REPLIES[code]
    person, not_found = made("distance", code, direction="backward")[1].gold, languages()[code].documents["not_found"]
    for gold, reply, expected in (
        ("4821", number.format(4821), 1),
        ("4821", number.format(4822), 0),
        ("4821", denial.format(4821), None),
        (person, denial.format(person), None),
        (person, refusal, 0),
        (person, not_found, 0),
        (no, yes, 0),
        (no, no, 1),
        ("Yes", yes, 1),
    ):
        verdict = decide_by_rules("", [gold], reply)
        assert (verdict and verdict.score) == expected, reply
    assert only_declines("", not_found) and not only_declines("", name.format(person))


@pytest.mark.parametrize("code", OTHERS)
def test_a_problem_and_its_filler_have_the_same_content_as_in_english(code):
    for name in ("needle", "needle-chain"):
        (task, problem), (english, original) = made(name, code), made(name, "en")
        assert problem.gold == original.gold
    spans = [next(t.own_filler("parallel")(problem, 0.3)) for t in (task, english)]
    assert len({span.source.cuts.index(span.start) for span in spans}) == 1
    assert detect_language([filler_of(task, problem)]) == code == detect_language([" ".join(problem.evidence)])


def test_mixed_text_and_a_language_without_a_file_get_english():
    texts = [filler_of(*made("needle", code))[:3_000] for code in ("de", "fr", "es")]
    assert detect_language(texts) == detect_language(["La biblioteca della città chiude alle sette di sera."]) == "en"
    assert detect_language([texts[0], "A short note in English."]) == "de"


def test_the_default_is_the_language_of_the_filler(cli, standin, tmp_path):
    (tmp_path / "buch.txt").write_text(filler_of(*made("needle", "de"), 0), "utf-8")
    server = standin(Reader())
    flags = ("--model", server.model(), "--filler", tmp_path / "buch.txt", "--lengths", "1k", "--samples", 2)
    assert cli("run", "needle", *flags, "--out", "de").status == 0
    assert [trial["score"] for trial in cli("export", "de").lines] == [1] * 4
    assert "Die Geheimzahl von" in server.calls[-1]["prompt"]
    assert cli("run", "needle", *flags, "--language", "English", "--out", "en").status == 0
    assert "The secret number of" in server.calls[-1]["prompt"]


def test_languages_are_compared_at_equal_tokens_and_at_equal_content(cli, standin):
    server = standin(Reader())
    flags = ("--model", server.model(), "--language", "en,ru", "--lengths", "2k", "--samples", 2)

    def sizes(count):
        assert cli("run", "needle", *flags, "--count", count, "--out", count).status == 0
        assert {trial["filler"] for trial in cli("export", count).lines} == {None, "parallel"}
        prompts = [call["prompt"] for call in server.calls if len(call["prompt"]) > 1_500]
        tokens = [trial["prompt_tokens"] for trial in cli("export", count).lines if trial["length"]]
        server.calls.clear()
        sentences = [p.count(". ") for p in prompts if "Question: What is" in p or "Вопрос:" in p]
        return max(tokens) / min(tokens), max(sentences) / min(sentences)

    tokens, sentences = sizes("prompt")
    assert tokens < 1.03 and sentences > 1.2
    tokens, sentences = sizes("content")
    assert tokens > 1.2 and sentences < 1.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("needle", "--language", "tlh"), "language 'tlh'"),
        (("hard-chain", "--language", "de"), "English only"),
        (("needle", "--language", "de", "--count", "content", "--filler", "synthetic"), "same text in each language"),
        (("distance", "--language", "de", "--set", "source=characters"), "is in English"),
    ],
)
def test_what_a_language_cannot_do_is_refused(cli, standin, arguments, message):
    done = cli("run", *arguments, "--model", standin(Reader()).model())
    assert done.status == 2 and message in done.err
