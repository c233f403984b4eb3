"""No rule writes a name that the Lean under test deprecates."""

import ast
import re

from bestfirst.tactic.builtin.goal import MACHINE_INTEGERS
from support import ROOT, lean_complaints

FOLDERS = ("tactic/builtin/rules", "planner")
PROGRAM = """\
import Lean
@[deprecated True.intro (since := "today")] theorem known_old : True := trivial
open Lean in
run_meta
  let env ← getEnv
  let found := ("{}".splitOn " ").filter (Linter.isDeprecated env ·.toName)
  (throwError (String.intercalate " " found) : MetaM Unit)
"""


def names_in_strings():
    files = [f for folder in FOLDERS for f in (ROOT / "services/bestfirst" / folder).rglob("*.py")]
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from re.findall(r"[A-Za-z]\w*(?:[._]\w+)+", node.value)
    for name in MACHINE_INTEGERS:
        value = "toNat" if name.startswith("U") else "toInt"
        yield from (f"{name}.{order}_iff_{value}_{order}" for order in ("lt", "le"))
        yield f"{name}.{value}_inj"


def test_no_rule_writes_a_deprecated_name(environment):
    names = set(names_in_strings())
    assert "Nat.div_add_mod" in names
    from_4_34 = {"if_pos", "if_neg", "dif_pos", "dif_neg", "if_true", "if_false"}
    assert names & from_4_34 == set()
    program = PROGRAM.format(" ".join(["known_old", *sorted(names)]))
    assert lean_complaints(environment, program) == ["known_old"]
