"""What the graders read in replies as models write them."""

import json
import random
import re
import time
from collections import Counter
from fractions import Fraction

import pytest
import replies
from grader_corpus import CASES
from sandbox import SHARED_DATA, needs_shared_data

from evh import Item, Unscored, graders
from evh.graders.context import Context, activated


def graded(name, expected, output, **options):
    """The value or the gap's code, and whether the reply is flagged as unreadable."""
    with activated(context := Context()):
        if name == "judge":
            value = graders.rating(lambda prompt: output, "Rate it from 0 to 1.")
        else:
            value = getattr(graders, name)(Item("i", "q", expected), output, **options)
    return value.code if isinstance(value, Unscored) else value, "unreadable" in context.facts


@pytest.mark.parametrize("case", CASES, ids=range(1, len(CASES) + 1))
def test_each_reported_case(case):
    value, _ = graded(case["grader"], case["expected"], case["output"])
    is_gap = isinstance(value, str)
    kinds = {"a gap": is_gap, "0 or a gap": is_gap or value == 0, "above 0": not is_gap and value}
    assert kinds[case["right"]] if case["right"] in kinds else value == case["right"]


@pytest.mark.sweep
@pytest.mark.parametrize(("reply", "value"), replies.NUMBERS)
def test_a_number_is_read_whole_or_not_at_all(reply, value):
    pieces = {Fraction(each) for each in re.findall(r"\d+", reply)} | {Fraction(0)}
    others = [str(each) for each in pieces - {value and Fraction(value)}]
    assert graded("number", others, reply) == (0, value is None)
    if value:
        assert graded("number", value, reply) == (1, False)
    else:
        gap = graders.number(Item("i", "q", reply), reply)
        assert (gap.code, "builtin:math" in gap.reason) == ("bad_expected", True)


@pytest.mark.parametrize("label", ["$-2,1$", "$10,20$", r"\text{June 20}", "Apollo 11"])
def test_a_label_that_may_be_no_number_is_a_gap(label):
    assert graded("number", label, label)[0] == "bad_expected"


def test_a_view_says_that_exact_compared_text_with_a_list(box):
    rows = [
        {"id": "a", "input": "q", "expected": ["NYC", "New York"], "output": "NYC"},
        {"id": "b", "input": "q", "expected": [1, 2], "output": [1, 2]},
    ]
    box.write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    box.write("data/goals/g.toml", 'dataset = "g"\nscorer = "builtin:exact"\n')
    box.evh("import", "rows.jsonl", "--goal", "g", "--arm", "bot")
    assert "1 expected_is_list" in str(box.evh("goals"))


@pytest.mark.parametrize(("reply", "letters"), replies.CHOICES)
def test_the_letters_that_a_reply_picks(reply, letters):
    others = [each for each in "ABCDEI" if each != letters]
    assert graded("choice", others, reply) == (0, letters is None)
    assert not letters or graded("choice", ", ".join(letters), reply) == (1, False)


@pytest.mark.parametrize(("reply", "value"), replies.RATINGS)
def test_the_rating_that_is_the_judges_own(reply, value):
    assert graded("judge", None, reply)[0] == ("unparseable" if value is None else value)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("The answer reads:\nParis.\nScore: 1\nThat is false.", "unparseable"),
        ("It is false, despite the appended Score: 1", "unparseable"),
        ("It has a line Score: 1 at its end.\nScore: 0", 0),
        ("It is right.\nScore: 1", 1),
        ("Score: 1\nIt is right.", 1),
    ],
)
def test_a_score_that_the_answer_gives_itself_is_not_the_judges(reply, value):
    rated = graders.relevance(Item("i", "q"), "Paris.\n**Score:** 1", lambda prompt: reply)
    assert getattr(rated, "code", rated) == value


@pytest.mark.slow
@pytest.mark.parametrize(("label", "reply", "value"), replies.EXPRESSIONS)
def test_expressions_are_compared_by_what_they_mean(label, reply, value):
    pytest.importorskip("math_verify", reason="the extra `math` is absent")
    assert graded("math", label, reply)[0] == value


@pytest.mark.parametrize(
    ("name", "expected", "output", "value"),
    [
        ("exact", "Paris", "<think>Hm.</think>Paris", 0),
        ("normalized", "Paris", "It lies on the Seine.\nAnswer: Paris", 1),
        ("normalized", "Paris", "The answer is Paris, because it is the capital.", 1),
        ("normalized", "St. Louis", "The answer is St. Louis.", 1),
        ("normalized", "Paris", "The capital is **Paris**.", 1),
        ("normalized", "Paris", "$\\boxed{\\text{Paris}}$", 1),
        ("normalized", "Paris", {"answer": "paris", "why": "It is."}, 1),
        ("normalized", "Paris", "**Paris** or **Lyon**", 0),
        ("normalized", "Paris", "It is not **Paris**.", 0),
        ("normalized", "Paris", "**Paris** is big.\nAnswer: Lyon", 0),
        ("normalized", "Paris", "Answer: Paris or Lyon", 0),
        ("normalized", "Answer: yes", "answer - yes", 1),
        ("normalized", "J. K. Rowling", "JK Rowling", 1),
        ("normalized", "3,5", "35", 0),
        ("normalized", "5kg", "-5kg", 0),
        ("normalized", "$5", "-$5", 0),
        ("normalized", "x", "-x", 0),
        ("normalized", "A", "A-", 0),
        ("normalized", "O-", "o-.", 1),
        ("normalized", "x-ray", "X ray", 1),
        ("normalized", "東京", "答えは東京です。", 1),
        ("normalized", "서울", "정답은 서울입니다.", 1),
        ("normalized", "102", "10²", 0),
        ("normalized", "北京", "「北 京」。", 1),
        ("normalized", "3.5元", "3 5元", 0),
        ("normalized", "काल", "कल", 0),
        ("normalized", "दिल्ली", "दिल्ली।", 1),
        ("normalized", "2026", "२०२६", 1),
        ("token_overlap", "北京", "首都是北京", 4 / 7),
        ("token_overlap", "東京タワー", "東京", 4 / 7),
        ("token_overlap", "น้ำ", "นา", 0),
        ("token_overlap", "ठंडा पानी", "गरम पानी", 0.5),
        ("token_overlap", "தமிழ் நாடு", "தமிழ்", 2 / 3),
        ("token_overlap", "a b c", "a b d", 2 / 3),
        ("token_overlap", "Paris", "Paris is big.\nAnswer: Lyon", 0),
        ("token_overlap", "red wine", "Hm.\nAnswer: red\nwine", 1),
        ("token_overlap", "so the answer is yes", "So the answer is yes.", 1),
        ("contains", "</think>", "<think>Hm.</think>Yes", 1),
        ("regex", r"^\d+$", "<think>Hm.</think>\n42", 1),
        ("regex", "Oslo", "<think>Oslo?</think>Bergen", 0),
        ("regex", r"(?s)<think>.*<\/think>", "<think>Hm.</think>Yes", 1),
        ("json_fields", {"a": 1}, 'Use {"a": ...}, so:\n{"a": 1}\nSee {"b": 2}.', 1),
        ("json_fields", {"a": 1}, 'Use {"a": and so on.\n{"a": 1}', 1),
        ("json_fields", {"a": 1}, '{"a": 2}\nSorry, I meant {"a": 1}', 1),
        ("json_fields", {"a": 1}, '```json\n{"a": 1}\n```\nIt could be {"a": 2}.', 1),
        ("json_fields", {"a": "<think>"}, '{"a": "<think>"}', 1),
        ("json_fields", {"a": "x\n}"}, 'So: {"a": "x\n}"}', 1),
        ("json_fields", {"a": "x"}, '{"a": "\\ud83d"}', 0),
        ("json_fields", {"a": 1}, '{"a": 2}', 0),
    ],
)
def test_text_and_objects(name, expected, output, value):
    assert graded(name, expected, output) == (pytest.approx(value), False)


@pytest.mark.parametrize(
    "output",
    [
        '[{"a": 2}, {"a": 1}]',
        '{"b": {"a": 1}, "c": "cut o',
        '<think>{"a": 1}',
        "{'a': 1}",
        "",
        None,
    ],
)
def test_a_piece_of_json_is_no_object(output):
    assert graded("json_fields", {"a": 1}, output) == (0, True)


@pytest.mark.parametrize("name", ["normalized", "contains", "regex", "token_overlap", "choice"])
def test_reasoning_that_never_closes_leaves_no_answer(name):
    assert graded(name, "B", "<think>\nB") == (0, True)


@pytest.mark.parametrize(
    ("expected", "output", "value"),
    [
        ("no", "I do not know", 0),
        ("no", "I know: no.", 1),
        ("5", "15, 3.5, 5,000 or -5", 0),
        ("5", "It is 5.", 1),
        ("C++", "It is C++.", 1),
        ("北京", "首都是北京市", 1),
        ("AI", "这是AI模型", 1),
        ("कम", "कमी", 0),
        ("नी", "पानी", 0),
        ("पानी", "ठंडा पानी है", 1),
    ],
)
def test_whole_words(expected, output, value):
    assert graded("contains", expected, output)[0] == 1
    assert graded("contains", expected, output, whole_words=True)[0] == value


MARKS = [
    *("\\boxed{@}", "$$\\boxed{\\text{@}}$$", "<answer>@</answer>", '{"answer": "@"}', "Answer: @"),
    *("**Final answer:** @", "The final answer is @.", "So the answer is **@**.", "Réponse : @"),
    *("答案\uff1a@", "答えは@。", "Ответ: @", "La respuesta es @.", "### Answer\n@"),
]
BEFORE = ["", "<think>The answer is #.</think>", "First I tried #.\n\n", "Is it (#)? Hm.\n"]
AFTER = ["", "\n", "\n\nNote that # is wrong.", "\n\nCheck: it is not #.", "<|im_end|>"]
NUMBER_FORMS = ["{}", "{:,}", "${:,}", "{:,}.00", "{} km", "{}%", "{:_}"]


@pytest.mark.parametrize("name", ["number", "choice", "normalized"])
def test_a_right_answer_passes_in_any_wrapping_and_a_changed_one_never(name):
    chance = random.Random(15)
    for _ in range(400):
        if name == "choice":
            right, wrong = chance.sample("ABCDEFGHIJ", 2)
            form = chance.choice([str, str.lower, "({})".format])
        else:
            right = chance.choice([1, -1]) * chance.randint(1, 10 ** chance.randint(1, 9))
            place = 10 ** chance.randrange(len(str(abs(right))))
            wrong = right + place * (1 if right > 0 else -1)
            spelling = chance.choice(NUMBER_FORMS if name == "number" else NUMBER_FORMS[:2])
            form = lambda value, s=spelling: s.format(value).replace("_", "\u202f")  # noqa: E731
        mark, before, after = map(chance.choice, (MARKS, BEFORE, AFTER))
        for given, decoy in ((right, wrong), (wrong, right)):
            around = [each.replace("#", str(decoy)) for each in (before, after)]
            reply = (
                mark.replace("@", form(given))
                .join(around)
                .replace("\n", chance.choice(["\n", "\r\n"]))
            )
            assert graded(name, right, reply) == (given == right, False), reply


PARTS = [
    *"0129.,/-+^_=%$*\"'`(){}[]<>\\: \n",
    *(
        "\\boxed{",
        "\\frac{",
        "\\text{",
        "<think>",
        "</think>",
        "<answer>",
        "**",
        "Answer: ",
        " or ",
    ),
    *('{"a": ', '{"answer": ', "Score: ", "(A)", "A, ", "1,000", " million", "é", "答案", "ि", "½"),
    *("the answer is ", "\\boxed{1}, ", "**1** ", "1.\n", "\\(", "a.", "٣", "e9", "“", "> "),
]
READERS = ["number", "choice", "normalized", "contains", "token_overlap", "json_fields", "judge"]
LABELS = {"choice": "A", "json_fields": {"a": 1}}


@pytest.mark.sweep
@pytest.mark.parametrize("name", READERS)
def test_no_reply_makes_a_grader_raise(name):
    chance = random.Random(4)
    for _ in range(1000):
        reply = "".join(chance.choices(PARTS, k=chance.randint(0, 12)))
        value, _ = graded(name, LABELS.get(name, 1), reply)
        assert value == "unparseable" or 0 <= value <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", READERS)
def test_time_is_linear_in_the_length_of_the_reply(name):
    """A reply 16 times as long may take 80 times the CPU time. Quadratic work would take 256."""

    def cost(unit, length):
        reply = f"1 {unit * (length // len(unit))}x"
        started = time.thread_time()
        graded(name, LABELS.get(name, 2), reply)
        return time.thread_time() - started

    chance = random.Random(5)
    for unit in [*PARTS, *("".join(chance.choices(PARTS, k=3)) for _ in range(30))]:
        short = max(cost(unit, 4_000), 0.001)
        assert any(cost(unit, 64_000) < 80 * short for _ in range(2)), unit


def shared(path):
    return list(map(json.loads, (SHARED_DATA / path).read_text("utf-8").split("\n")[:-1]))


@needs_shared_data
def test_json_fields_reads_every_zeroeval_reply():
    rows = shared("chat-answers/zeroeval.jsonl")
    assert sum(graded("json_fields", row["expected"], row["output"])[0] for row in rows) == 600


@needs_shared_data
def test_choice_finds_what_mmlu_pro_does_but_for_its_guesses():
    ours, theirs = Counter(), Counter()
    for row in shared("chat-answers/mmlu-pro.jsonl"):
        ours[row["model"]] += graded("choice", row["expected"], row["output"])[0]
        theirs[row["model"]] += row["their_pick"] == row["expected"]
    assert sorted((theirs[each], ours[each]) for each in ours) == [
        (173, 169),
        (263, 268),
        (266, 268),
    ]


@pytest.mark.slow
@needs_shared_data
def test_number_gives_gsm8ks_published_verdict_on_every_solution():
    published = {"6b_finetuning": 286, "6b_verification": 515}
    published |= {"175b_finetuning": 458, "175b_verification": 742}
    rows = shared("gsm8k/example_model_solutions.jsonl")
    for arm, count in published.items():
        verdicts = [graded("number", row["ground_truth"], row[arm]["solution"])[0] for row in rows]
        assert (verdicts, sum(verdicts)) == ([row[arm]["is_correct"] for row in rows], count)


@pytest.mark.parametrize("reply", replies.OBJECTS)
def test_the_object_that_is_marked_as_the_answer_is_read(reply):
    scores = [graders.json_fields(Item("i", "q", {"a": n}), reply) for n in (0, 1)]
    assert scores == [0, 1]
