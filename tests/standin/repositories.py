"""Small made-up repositories. A function's documentation spells out a number in its code, in other words."""

# ruff: noqa: E501

from itertools import product

from standin.solvers.repository import DIGITS

#: The suffix, the start of a file, one function and the end of a file.
FORMS = {
    "python": ("py", "import os\n", 'def {name}(x):\n    """{doc}"""\n    y = x * {n}\n    return y\n', ""),
    "go": ("go", "package shop\n", "// {name} {doc}\nfunc {name}(x int) int {{\n\ty := x * {n}\n\treturn y\n}}\n", ""),
    "javascript": ("js", "'use strict'\n", "/** {doc} */\nfunction {name}(x) {{\n  const y = x * {n}\n  return y\n}}\n", ""),
    "typescript": (
        "ts", "import a from 'a';\n",
        "/**\n * {doc}\n * @param x any\n */\nexport const {name} = (x: number) => {{\n    const y = x * {n};\n    return y;\n}};\n", "",
    ),
    "java": (
        "java", "package shop;\n\nclass {stem} {{\n  int z;\n",
        "  /** {doc} */\n  @Pure\n  int {name}(int x) {{\n    int y = x * {n};\n    return y;\n  }}\n", "}\n",
    ),
    "rust": ("rs", "use std::io;\n", "/// {doc}\n#[inline]\nfn {name}(x: i32) -> i32 {{\n    let y = x * {n};\n    y\n}}\n", ""),
    "c": ("c", "#include <stdio.h>\n", "/* {doc} */\nstatic int {name}(int x) {{\n  int y = x * {n};\n  return y;\n}}\n", ""),
    "cpp": ("cc", "namespace shop {{\n", "// {doc}\nint {name}(int x) {{\n  auto y = x * {n};\n  return y;\n}}\n", "}\n"),
    "csharp": (
        "cs", "namespace Shop;\n\nclass {stem}\n{{\n    int z;\n",
        "    /// <summary>{doc}</summary>\n    int {name}(int x)\n    {{\n        var y = x * {n};\n        return y;\n    }}\n", "}\n",
    ),
    "ruby": ("rb", "require 'set'\n", "# {doc}\ndef {name}(x)\n  y = x * {n}\n  y\nend\n", ""),
    "php": ("php", "<?php\n", "/** {doc} */\nfunction {name}($x) {{\n    $y = $x * {n};\n    return $y;\n}}\n", ""),
}  # fmt: skip
STEMS = [
    "Carts",
    "Depots",
    "Ledgers",
    "Orders",
    "Parcels",
    "Prices",
    "Routes",
    "Stock",
    "Taxes",
    "Vans",
    "Yards",
    "Zones",
]
VERBS, NOUNS = ["load", "merge", "scan", "track"], ["batch", "total", "weight"]


def make_repository(folder, syntax="python"):
    suffix, start, function, end = FORMS[syntax]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text("A shop.", "utf-8")
    for number, stem in enumerate(STEMS):
        functions = []
        for n, (verb, noun) in enumerate(product(VERBS, NOUNS), 1000 + 12 * number):
            words = [verb, stem.lower(), noun]
            snake = syntax in ("python", "rust", "c", "cpp", "ruby")
            name = "_".join(words) if snake else verb + stem + noun.capitalize()
            doc = f"Multiplies its argument by {' '.join(DIGITS[int(digit)] for digit in str(n))}."
            functions.append(function.format(name=name, doc=doc, n=n))
        text = "\n".join([start.format(stem=stem), *functions]) + end
        (folder / f"{stem}.{suffix}").write_text(text, "utf-8")
    return folder
