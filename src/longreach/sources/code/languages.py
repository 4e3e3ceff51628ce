"""The programming languages that are parsed, and how each one writes a small function or a constant."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, TypeAlias

Syntax: TypeAlias = Literal[
    "python", "go", "javascript", "typescript", "java", "rust", "c", "cpp", "csharp", "ruby", "php"
]  # fmt: skip


@dataclass(frozen=True)
class CodeLanguage:
    syntax: Syntax
    title: str
    #: For each suffix, its tree-sitter grammar as `module.function`.
    grammars: dict[str, str]
    #: A function that returns `{value}`, with a tab for one level of indentation.
    function: str
    constant: str
    comment: str = "//"
    indent: str = "    "
    #: Whether a function can stand only in a class.
    in_class: bool = False
    #: What joins a module, a package or a class to a name in it. Empty where a name from another file stands alone.
    qualifier: str = ""

    def write_function(self, name: str, value: object, indent: str | None = None) -> str:
        return self.function.format(name=name, value=value).replace("\t", indent or self.indent)

    def heading(self, path: str) -> str:
        """Return the line that stands above a file in a prompt."""
        return f"{self.comment} File: {path}\n"


def _grammar(module: str, suffixes: str, function: str = "language") -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), f"tree_sitter_{module}.{function}")


_RETURN = " {{\n\treturn {value};\n}}"
_TYPESCRIPT = _grammar("typescript", ".ts .mts .cts", "language_typescript")

# fmt: off
_ALL = (
    CodeLanguage("python", "Python", _grammar("python", ".py"),
             "def {name}():\n\treturn {value}", "{name} = {value}", comment="#", qualifier="."),
    CodeLanguage("go", "Go", _grammar("go", ".go"),
             "func {name}() int {{\n\treturn {value}\n}}", "const {name} = {value}", indent="\t", qualifier="."),
    CodeLanguage("javascript", "JavaScript", _grammar("javascript", ".js .jsx .mjs .cjs"),
             "function {name}()" + _RETURN, "const {name} = {value};", indent="  "),
    CodeLanguage("typescript", "TypeScript", _TYPESCRIPT | _grammar("typescript", ".tsx", "language_tsx"),
             "export function {name}(): number" + _RETURN, "export const {name} = {value};", indent="  "),
    CodeLanguage("java", "Java", _grammar("java", ".java"),
             "public static int {name}()" + _RETURN, "public static final int {name} = {value};",
             in_class=True, qualifier="."),
    CodeLanguage("rust", "Rust", _grammar("rust", ".rs"),
             "pub fn {name}() -> i32 {{\n\t{value}\n}}", "pub const {name}: i32 = {value};", qualifier="::"),
    CodeLanguage("c", "C", _grammar("c", ".c"),
             "int {name}(void)" + _RETURN, "#define {name} ({value})"),
    # C++'s grammar reads the headers of both languages.
    CodeLanguage("cpp", "C++", _grammar("cpp", ".cc .cpp .cxx .h .hh .hpp"),
             "int {name}()" + _RETURN, "constexpr int {name} = {value};"),
    CodeLanguage("csharp", "C#", _grammar("c_sharp", ".cs"),
             "public static int {name}()" + _RETURN, "public const int {name} = {value};",
             in_class=True, qualifier="."),
    CodeLanguage("ruby", "Ruby", _grammar("ruby", ".rb"),
             "def {name}()\n\t{value}\nend", "{name} = {value}", comment="#", indent="  "),
    CodeLanguage("php", "PHP", _grammar("php", ".php", "language_php"),
             "function {name}(): int" + _RETURN, "const {name} = {value};"),
)
# fmt: on

LANGUAGES: dict[Syntax, CodeLanguage] = {language.syntax: language for language in _ALL}
_BY_SUFFIX = {suffix: language for language in _ALL for suffix in language.grammars}


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def language_of(path: str) -> CodeLanguage | None:
    return _BY_SUFFIX.get(suffix_of(path))
