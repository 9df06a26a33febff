import subprocess
import sys

PROGRAM = """
import sys
from sympatry.core import version

version.__version__ = sys.argv[1]
import caller

print(caller.outer())
"""


def test_a_new_version_does_not_run_the_code_that_an_old_one_compiled(tmp_path):
    header = "from sympatry.core.compiled import kernel\n"
    (tmp_path / "caller.py").write_text(f"{header}from called import inner\n@kernel\ndef outer(): return inner()")
    for number in "12":
        (tmp_path / "called.py").write_text(f"{header}@kernel\ndef inner(): return {number}")
        printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM, f"{number}.0"], cwd=tmp_path, text=True)
        assert printed.strip() == number
