"""Text as words, in any script."""

import re
import unicodedata
from functools import cache
from itertools import chain, groupby

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, which put no space between words.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U000323af"
)
# Thai and Lao vowels that are written as letters, before and after their consonant.
_VOWEL_BEFORE = "[\u0e40-\u0e44\u0ec0-\u0ec4]"
_VOWELS_AFTER = "\u0e30\u0e32\u0e33\u0eb0\u0eb2\u0eb3"
_MEANINGFUL = "#%/"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]")
_SUPERSCRIPT = re.compile(r"(?<=\d)[⁰¹²³⁴-⁹]")
_MINUS = re.compile(r"\u2212|(?<!\S)[\u2010-\u2013](?=\d)")
# The dash of -$5, -x and the grade A- is a sign, and no punctuation.
_SIGN = re.compile(r"(?<!\S)-(?=[$€£¥]\d|[a-z]\b)|(?:(?<=\b[a-fo])|(?<=\bab))-(?=\.?\Z)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_INITIALS = re.compile(r"(?<![\w.])[^\W\d_](?:\.[^\W\d_]){1,9}(?!\w)")
_THOUSANDS = re.compile(r"-?(?:[1-9]\d{0,2}(?:,\d{3})++|\d\d?(?:,\d\d)++,\d{3})(?:\.\d+)?")


def words_of(text: str) -> list[str]:
    """Case, punctuation and Unicode form are gone. In a script with no spaces, each letter counts.

    A number keeps its sign and point: -5 is not 5, and 3.5 is not 3 5.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _SUPERSCRIPT.sub(r"^\g<0>", text))
        text = _MINUS.sub("-", _INVISIBLE.sub("", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    text = text.casefold().replace("`", " ").replace("_", " ")
    if "-" in text:
        text = _SIGN.sub("\u2212", text)
    if "." in text:
        text = _INITIALS.sub(lambda initials: initials[0].replace(".", ""), text)
    return [
        word.replace(",", "") if "," in word and _THOUSANDS.fullmatch(word) else word
        for word in _word_pattern(text.isascii()).findall(text)
        if len(word) > 1 or word in _MEANINGFUL or unicodedata.category(word)[0] != "P"
    ]


def has_whole(text: str, part: str) -> bool:
    """Whether `part` is in the text, other than inside a longer word or number."""
    letter, mark = _classes(text.isascii())
    before = rf"(?<!{letter})(?<!{mark})" if re.match(letter, part) else ""
    after = rf"(?!{letter})" if re.search(rf"{letter}{mark}*+\Z", part[-8:]) else ""
    if part[0].isdigit():
        before += r"(?<!\d[.,])(?<!(?<!\w)[-\u2212.])"
    if part[-1].isdigit():
        after += r"(?![.,]\d)"
    return re.search(f"{before}{re.escape(part)}{after}(?!{mark})", text) is not None


@cache
def _word_pattern(is_ascii: bool) -> re.Pattern[str]:
    letter, mark = _classes(is_ascii)
    number = rf"(?:(?<!{letter})-)?(?:(?<![\w.])\.)?\d++(?:[.,]\d++)*+"
    return re.compile(rf"{number}|(?:{letter}++{mark}*+)++|{_VOWEL_BEFORE}?\S{mark}*+")


@cache
def _classes(is_ascii: bool) -> tuple[str, str]:
    """Patterns for a letter of a script with spaces, and for a vowel sign or other mark."""
    if is_ascii:
        return r"[^\W_]", "[\u0300]"
    points = chain(range(0x300, 0x3400), range(0xA600, 0xAC00), range(0x10000, 0x12000))
    runs = groupby(map(chr, points), lambda each: unicodedata.category(each)[0] == "M")
    marks = "".join("".join(run) for is_mark, run in runs if is_mark)
    return rf"[^\W_{_UNSPACED}]", f"[{marks}{_VOWELS_AFTER}]"
