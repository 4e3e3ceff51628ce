"""The functions that are found in source code, wherever a language lets them stand."""

import pytest

from longreach.core.seeds import Draw
from longreach.sources.code.outline import outline
from longreach.tasks.base import make_task

BODY = "{\n  return 1;\n}"
#: Each has the function `found` under a comment, and no other with a name.
CASES = [
    ("a.ts", f"namespace A.B {{\n// Doc.\nexport function found() {BODY}\n}}"),
    ("a.ts", f"export namespace A {{\nnamespace B {{\n// Doc.\nconst found = () => {BODY};\n}}\n}}"),
    ("a.ts", f"const api = {{\n// Doc.\nasync found() {BODY},\nsize: 1,\n}} as const;"),
    ("a.js", f"// Doc.\nexports.found = function (a) {BODY};"),
    ("a.js", f"// Doc.\nmodule.exports = function found(a) {BODY};"),
    ("a.js", f"// Doc.\nA.prototype.found = async (a) => {BODY};"),
    ("a.js", f"// Doc.\nvar found = function* () {BODY};"),
    ("a.js", f"module.exports = {{\n// Doc.\n'found': function () {BODY},\n}};"),
    ("a.js", f"module.exports = class {{\n// Doc.\nfound() {BODY}\n}};"),
    ("a.js", f"export default define.component({{\nmethods: {{\n// Doc.\nfound() {BODY},\n}},\n}});"),
    ("a.js", f"(function () {{\n// Doc.\nfunction found() {{\n  function local() {BODY}\n}}\n}}).call(this);"),
    ("a.js", f"(function (make) {{\nmake();\n}})(function () {{\n// Doc.\nvar found = function () {BODY};\n}});"),
    ("a.js", f"define(['a'], function (a) {{\n// Doc.\nfunction found() {BODY}\n}});"),
    ("A.java", f"enum A {{\nONE, TWO;\n// Doc.\nint found() {BODY}\n}}"),
    ("A.java", f"enum A {{\nONE {{\n// Doc.\nint found() {BODY}\n}};\n}}"),
    ("A.java", f"class A {{\nstatic B b = new B() {{\n// Doc.\n@Override\nint found() {BODY}\n}};\n}}"),
    ("a.py", "if A:\n    pass\nelse:\n    # Doc.\n    def found():\n        return 1"),
    ("a.py", "try:\n    import a\nexcept ImportError:\n    # Doc.\n    def found():\n        return 1"),
    ("a.rb", "class A\n  # Doc.\n  private def found\n    1\n  end\nend"),
    ("a.rb", "A = Struct.new(:b) do\n  # Doc.\n  def found\n    1\n  end\nend"),
    ("a.php", f"<?php\nif (!function_exists('found')) {{\n// Doc.\nfunction found() {BODY}\n}}"),
    ("a.cpp", f"// Doc.\nconst int& A::found() {BODY}"),
    ("a.cpp", f"class A {{\nstruct B {{\n// Doc.\nint found() {BODY}\n}};\n}};"),
    ("a.c", f"#if A\n#elif B\n// Doc.\nint found(void) {BODY}\n#endif"),
    ("a.rs", "const _: () = {\n// Doc.\nfn found() -> i32 {\n  1\n}\n};"),
]


@pytest.mark.parametrize(("path", "text"), CASES, ids=range(len(CASES)))
def test_a_function_is_found_with_its_comment(path, text):
    text += "\n"
    [function] = [definition for definition in outline(path, text) if definition.function]
    assert function.function == "found"
    assert text[slice(*function.doc)].strip(" /#\n") == "Doc."
    assert "1" in text[function.code_start : function.end]


def test_a_comment_is_not_given_to_a_function_declared_later_in_its_statement():
    text = f"// The first.\nconst first = () => {BODY},\n  second = () => {BODY};\n"
    assert "second" not in [definition.function for definition in outline("a.js", text)]


def test_only_a_doc_comment_reaches_over_a_blank_line():
    comments = ["/** A library. */", "/** Doc. */", "// A section.", "/** @module */"]
    text = "".join(f"{comment}\n\nfunction f() {BODY}\n\n" for comment in comments)
    docs = [function.doc and text[slice(*function.doc)].strip() for function in outline("a.js", text)]
    assert docs == [None, "/** Doc. */", None, None]


def test_a_function_with_two_names_is_not_asked_for(tmp_path):
    def function(number, name):
        doc = f"// Works out the tally that clerk number {number} wants."
        return f"{doc}\n{name} = function (a) {{\n  return a + {number};\n}};\n\n"

    named = [f"exports.f{n}" if n % 2 else f"exports.f{n} = exports.g{n}" for n in range(40)]
    (tmp_path / "a.js").write_text("".join(map(function, range(40), named)))
    task = make_task("find-function", {"docs": str(tmp_path)})
    problems = [task.problem(Draw(0, number)) for number in range(task.size())]
    assert len(problems) > 10 and all(int(problem.gold[1:]) % 2 for problem in problems)
    for problem in problems:
        repeated = f"Answer:\n```js\n{problem.data['needed'][0]}\n```"
        assert task.read(repeated, True) == problem.gold
