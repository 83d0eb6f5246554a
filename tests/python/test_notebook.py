"""Notebooks, on a real kernel."""
import re
from pathlib import Path

import nbclient
import nbformat

PROJECT = Path(__file__).resolve().parents[2]


def outputs_of(notebook, folder, allow_errors=False):
    """What each cell of code has shown."""
    resources = {"metadata": {"path": str(folder)}}
    nbclient.NotebookClient(notebook, kernel_name="python3", resources=resources, allow_errors=allow_errors).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def notebook_of(*sources):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])


def html_of(outputs):
    return "".join(output.get("data", {}).get("text/html", "") for output in outputs)


def test_the_example_shows_tables_an_illustration_and_a_trace():
    path = PROJECT / "examples/bids.ipynb"
    cells = outputs_of(nbformat.read(path, 4), path.parent)
    shown = html_of(output for outputs in cells for output in outputs)

    assert "<tr><td>DSP-1</td><td>7</td><td>530</td></tr>" in shown
    assert re.search(r"<pre.*by_bidder", shown, re.DOTALL) and '<iframe title="Trace"' in shown
    assert not [output for outputs in cells for output in outputs if output.get("name") == "stderr"]


def test_cells_take_variables_keep_text_and_show_errors_and_progress(tmp_path):
    (tmp_path / "in.txt").write_text("1\n")
    notebook = notebook_of(
        "%load_ext tamworth\ntext = '<b>it\\'s</b>'\nshown = []\n"
        "get_ipython().display_pub.register_hook(lambda message: shown.append(str(message)) or message)",
        "%%pig\nr = FOREACH (LOAD 'in.txt') GENERATE '$text' AS words, (int) null AS nothing;\nDUMP r;",
        "%%pig\nf = FILTER r BY wrods == 'x';",
        "%%pig\ns = STREAM r THROUGH `sleep 2`; DUMP s;",
        "print(any('<progress' in message for message in shown))",
    )
    _, table, (error,), slow, (had_bar,) = outputs_of(notebook, tmp_path, allow_errors=True)

    assert "<td>&lt;b&gt;it&#x27;s&lt;/b&gt;</td><td><i>null</i></td>" in html_of(table)
    assert error.ename == "ScriptError" and error.traceback[0].startswith("error: ") and "words" in "".join(error.traceback)
    assert had_bar.text == "True\n" and "<progress" not in html_of(slow)
