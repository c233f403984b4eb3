"""A Lake project with a path dependency, and its own tactic, simp attribute and notation."""

import subprocess

BASE = {
    "lakefile.toml": 'name = "base"\n[[lean_lib]]\nname = "Base"\nprecompileModules = true\n',
    "Base.lean": """\
import Lean.Meta.Tactic.Simp.RegisterCommand
register_simp_attr twice_simps
""",
}
MAIN = {
    "lakefile.toml": """\
name = "demo"
defaultTargets = ["Demo"]
leanOptions = {autoImplicit = false}
[[require]]
name = "base"
path = "../base"
[[lean_lib]]
name = "Demo"
""",
    "Demo.lean": "import Demo.Twice\n",
    "Demo/Twice.lean": """\
import Base
@[irreducible] def twice (n : Nat) : Nat := n + n
notation "⟪" n "⟫" => twice n
@[twice_simps] theorem twice_eq (n : Nat) : ⟪n⟫ = 2 * n := by unfold twice; omega
macro "twice_omega" : tactic => `(tactic| (simp only [twice_simps]; omega))
def limit : Nat := 3
""",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def build(environment, project):
    toolchain = environment.toolchain
    lake = [toolchain.prefix / "bin/lake", "build"]
    done = subprocess.run(lake, cwd=project, env=toolchain.variables, capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()


def committed(folder):
    """The same files give the same commit in every run, so that they are traced only once."""
    stamp = {f"GIT_{who}_DATE": "2026-01-01T00:00Z" for who in ("AUTHOR", "COMMITTER")}
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    steps = ["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"], ["rev-parse", "HEAD"]
    for words in steps:
        output = subprocess.run([*git, *words], env=stamp, capture_output=True, text=True).stdout
    return output.strip()
