import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.errors import InputError
from longreach.sources import limits
from longreach.sources.decoding import clean, decode, read_text

WESTERN = "José’s café costs €5 – “naïve”, said Müller.\nÇa va?\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("“The tenant’s deposit is held by the café’s owner,” she said – in writing.\n", "cp1252"),
        ("question,answer\nWho?,José Muñoz\nCost?,£500\n", "cp1252"),
        ("O João comprou um café. A operação não está concluída.\n", "cp1252"),
        ("Sözleşme, tarafların imzaladığı gün yürürlüğe girer. Şirketin merkezi İstanbul'dadır.\n", "cp1254"),
        ("Договор вступает в силу с момента его подписания обеими сторонами.\n" * 2, "cp1251"),
        ("Umowa została zawarta, gdyż właściciel mógł się zgodzić na sprzedaż całości.\n" * 2, "cp1250"),
        ("この契約は、両当事者が署名した日から効力を生じるものとします。\n" * 2, "cp932"),
        ("本合同自双方签字之日起生效，有效期为三年。任何一方不得擅自变更。\n" * 2, "gb18030"),
        ("本合同自双方签字之日起生效。\n", "utf-16"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(text, encoding, line_end):
    assert decode(text.replace("\n", line_end).encode(encoding), "file") == text


@pytest.mark.parametrize("text", ["x² ½", "→←↑★☆", "+ADw-b", "# coding: latin-1\ncafé"])
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "file") == text


def test_the_whole_file_decides_its_encoding():
    text = "Plain words. " * 30_000 + "Zoë"
    assert decode(text.encode(), "file") == text


def test_what_no_tokenizer_takes_is_removed():
    assert decode(b"\x1b[31mfailed\x1b[0m\n" * 40 + b"a\0b\x1a", "file") == "failed\n" * 40 + "ab"
    assert clean("a \ud800 b") == "a \ufffd b"
    assert clean("\ud83d\ude00") == "😀"


@given(st.binary())
def test_any_bytes_give_text_or_a_message(content):
    try:
        text = decode(content, "file")
    except InputError as error:
        assert "not a text file" in str(error)
    else:
        assert not set(text.encode()) & set(b"\0\r\x1b")


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "binary").write_bytes(bytes(range(256)) * 8)
    (tmp_path / "large").write_bytes(b"a" * 2_000_001)
    monkeypatch.setattr(limits, "MAX_FILE", 2_000_000)
    causes = {"binary": "not a text file", "large": "limit of 2 MB", "absent": "no such file", "": "it is a folder"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_text(tmp_path / name)
