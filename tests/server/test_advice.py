import ast
import re
from pathlib import Path

from stilltrue.mcp import tools

ROOT = Path(__file__).parents[2]


def test_the_advice_that_the_app_and_the_assistants_reword_is_still_given():
    table = (ROOT / "web/src/advice.ts").read_text()
    of_the_app = [ast.literal_eval(key) for key, _ in re.findall(r"""^  ((["']).+?\2):\s""", table, re.MULTILINE)]
    sources = [path.read_text() for path in (ROOT / "src/stilltrue").rglob("*.py") if path.parent.name != "mcp"]
    trees = [ast.parse(source) for source in sources if re.search(r"`stilltrue| --[a-z]", source)]
    given = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    assert len(of_the_app) > 20
    assert [advice for advice in (*of_the_app, *tools._ADVICE) if advice.strip() not in given] == []
