"""What a value looks like: a placeholder, a word, a password that someone chose, or a random key."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
#: Syllables, as in a word that can be spoken.
_SPOKEN = re.compile(
    r"(?=[a-z]{3})(?!.*(?:q[^u]|[jvxz][^aeiouypt]|[^aeiouynbs][jqxz]))"
    r"(?:[^aeiouy]{0,4}+[aeiouy]{1,3}+)+[^aeiouy]{0,4}"
)
#: A variable, a field of a template, a path, or text that is already blanked out.
_REFERENCE = re.compile(
    r"""\$[{(]|\$\w+\Z(?<=[A-Z_])|\$(?:[A-Z][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)(?:\Z|[-/:.\[])
    |%(?:[sdvqr]\Z|\(|\w+%\Z)|[#@]?\{.*\}|\{\{|<.*>\Z|<[%?<]|\[.*\]\Z|[:.][a-z_.]+\Z|[a-z]+\?\Z|@\w+@\Z|\\\w
    |(?:~|\.{1,2})?/[a-z_.-]+(?:/[\w.-]*)*\Z|[A-Z]:\\|[a-z+]+://|(?:op|vault|arn|ref|env|file):
    |[\w./-]+\.(?:txt|json|pem|key|ya?ml)\Z
    |.*(?:\.\.\.|…|\*\*\*|x{6}|X{6}|(?<![A-Za-z0-9])(?i:xxx)|•|\[masked\]|\$\{|\{\{)""",
    re.X,
)
#: The references that a generated password does not look like by chance.
_PLAIN_REFERENCE = re.compile(
    r"\$\{\w|\$\(\w|\{\{|\[masked\]|\.\.\.|…|\*\*\*|(?i:x{6})|://|\A[~.]*/[a-z]+/|\A(?:arn|op|vault|ref|env|file):"
    r"|\A[$%@{<\[]+[\w.:\[\]-]+[%@}>\]]\Z"
)
#: The name of a class, or the key of a translation, such as `label.password`.
_DOTTED_NAME = re.compile(r"[a-z]+(?:\.[A-Za-z][A-Za-z_-]*)+")
#: The words of which placeholders such as "your-api-key-here" are made.
_PLACEHOLDER_WORDS = """
    a access account actual add an anthropic api app auth aws azure bar baz bearer change changeme client confirm
    credential credentials current database db dummy enter example fake foo from github goes google hash here hidden id
    hashed plain raw args encrypted encoded in insert invalid is key
    masked me mock name new none null of old openai or own pass passphrase passwd password
    personal placeholder private proj put pw pwd real redacted refresh removed replace sample secret sk some string
    tbd test the this to todo token user username value with wrong xxx your yourpassword
    """
_PLACEHOLDERS = frozenset(_PLACEHOLDER_WORDS.split())
FOREIGN_PASSWORDS = (
    *("passwort", "kennwort", "contraseña", "mot de passe", "senha", "wachtwoord", "hasło", "lösenord", "пароль"),
    *("密码", "密碼", "パスワード", "비밀번호", "पासवर्ड", "كلمة المرور"),
)
#: Words that follow a secret's name in code and in prose, and are no secret themselves.
_ORDINARY_WORDS = """
    absent any array ask async auto await bad blank bool boolean buffer byte bytes char correct default dict else empty
    error false fine float for found function good hash if include incorrect int integer known lambda list long missing
    lost nil no not number object off ok omit on optional present prompt read ready reset return right safe same self
    sent set short shown skip stdin str strong sure text that true unknown unset valid varchar void weak what which yes
    n/a same-origin !vault plaintext mine enable disable
    """
_ORDINARY = re.compile(
    rf"""(?i:{"|".join([*_ORDINARY_WORDS.split(), *map(re.escape, FOREIGN_PASSWORDS)])}|[a-z]{{3,8}}ed|0x0+)
    |(?:[a-z_]+\.)*(?:[A-Z]\w*)?(?:Credentials?|(?:Private|Api)Key|Str|String|Array|Buffer|Bytes|Provider)  # A type.
        (?:[A-Z][A-Za-z]*)?\d?
    |.*abcdefghijklmnopqrstuvwxyz.*  # An alphabet.
    |[\^~v]?\d+\.\d+(?:\.\d+)?  # A version.
    |[A-Z][A-Z0-9]*(?:_[A-Z][A-Z0-9]*)+  # A constant.
    |(?:required|nullable|sometimes|string)\|.*  # The rules of a form.
    |[\w./-]+/[\w.-]+\.[a-z]{{2,4}}  # A file.""",
    re.X,
)


def split_words(name: str) -> list[str]:
    """Split a name in any of programmers' styles into its words and numbers, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def is_placeholder(value: str, name: str = "") -> bool:
    """Tell whether a value only stands for a secret, as `${TOKEN}` and `your-key-here` do, or repeats its name."""
    words = split_words(value)
    if not words or len(set(value)) == 1:
        return True
    if _REFERENCE.match(value):
        return not is_scrambled(value) or _PLAIN_REFERENCE.search(value) is not None
    if re.search(r"[^\w .:-]", value):
        return False
    if _DOTTED_NAME.fullmatch(value) and (value.count(".") > 2 or set(words) & set(split_words(name))):
        return True
    squeezed = "".join(words)
    repeats = set(words) & set(split_words(name)) and set(words) - _PLACEHOLDERS <= set(split_words(name))
    if len(words) > 1 and repeats and not squeezed[-1].isdigit():
        return True
    is_advice = words[0] == "your" and not is_strong(value.replace("-", "_"))
    return is_advice or set(words) <= _PLACEHOLDERS or squeezed == "".join(split_words(name))


def is_ordinary(value: str) -> bool:
    """Tell whether a value is a keyword, a type, a constant's name or the like."""
    return _ORDINARY.fullmatch(value) is not None and not (value.isalnum() and is_scrambled(value) and len(value) < 26)


def describes(word: str) -> bool:
    """Tell whether a word that follows "the password is" says what it is like, and not what it is."""
    ending = r"(?:ed|ing|ly|able|ible|ive|en|ary|ory|ial|ical|ic|ent|ant|less|ure|ue|ous)"
    others = r"(?:sha|md|aes|rsa|utf|base|pbkdf|argon)-?\d+(?:id)?|.*-(?:of|the|to)-.*"
    others += "|random|simple|complex|easy|hard|private"
    return bool(re.fullmatch(rf"(?:[a-z\d]+-)?[a-z]{{2,}}{ending}|{others}", word.lower()))


def is_scrambled(value: str) -> bool:
    """Tell whether a value mixes letters, digits and signs as a password generator does, and as no code would."""
    words = split_words(value)
    letters = sum(len(word) for word in words if word.isalpha())
    mixed = re.search(r"[a-z]", value) and len(re.findall(r"[A-Z]|\d+|[!@#$%^&*]", value)) >= 3
    spoken = sum(len(word) for word in words if _SPOKEN.fullmatch(word) and len(word) > 3)
    is_name = re.fullmatch(r"\w+(?:\.[A-Za-z_]\w{2,})+\(?", value)
    return len(value) >= 8 and value.isascii() and not is_name and bool(mixed) and spoken < 0.5 * letters


def is_strong(value: str) -> bool:
    """Tell whether a value is unlike a word or a name in code: it has digits or symbols, or is a passphrase."""
    if len(value) < 6 or not re.search(r"[A-Za-z]", value):
        return False
    if re.search(r"\d|\w[!@#$%^&*+=~?]+\w|\A[!#%^]\w", value) or is_random(value) or is_scrambled(value):
        return True
    return re.fullmatch(r"[A-Za-z]{3,}(?:-[A-Za-z]{2,}){2,}", value) is not None


def is_random(value: str) -> bool:
    """Tell whether a value looks drawn at random, and not put together from words."""
    if len(value) < 12 or not re.fullmatch(r"[!-\[\]-~]+", value) or len(set(value)) < 7:
        return False
    if re.fullmatch(r"(?i)(?=.*\d)(?=.*[a-f])[a-f\d-]{16,}", value):
        return True
    if re.fullmatch(r"[a-z]+(?:[\W_]+[a-z]+)+|[A-Z]+(?:[\W_]+[A-Z]+)+", value):
        return False
    words = split_words(value)
    letters = sum(len(word) for word in words if word.isalpha())
    spoken = sum(len(word) for word in words if _SPOKEN.fullmatch(word))
    breaks = len(re.findall(r"[\W_]", value))
    if breaks > len(value) / 4 or letters < len(value) / 3:
        return False
    if not breaks and len(value) >= 20 and (sum(map(str.isdigit, words)) >= 3 or max(map(len, words)) >= 20):
        return True
    return spoken < 0.5 * letters or (len(words) >= 6 + 2 * breaks and sum(map(len, words)) < 3 * len(words))


def is_distinctive(secret: str) -> bool:
    """Tell whether a secret is so unlike other text that it can be masked wherever it stands."""
    return len(secret) >= 8 and (is_strong(secret) or (len(secret) >= 16 and "_" not in secret))
