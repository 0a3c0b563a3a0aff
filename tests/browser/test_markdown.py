"""The Markdown renderer and the diff, run in the browser under the pages' own policy."""

import pytest

from tests.browser.people import open_chat

IMPORT = "const load = (path) => import(new URL(path, document.querySelector('script').src));"
# Without the attributes and the bar that every link and code block has.
RENDER = f"""async (texts) => {{ {IMPORT}
    const {{ markdown }} = await load("../common/text.js");
    const roots = texts.map(markdown);
    while (roots.some((root) => root.ariaBusy)) await new Promise(requestAnimationFrame);
    return roots.map((root) => {{
        for (const box of root.querySelectorAll(".code, .scrolls")) box.replaceWith(box.lastChild);
        for (const element of root.querySelectorAll("*"))
            for (const name of ["title", "target", "rel", "tabindex", "dir"]) element.removeAttribute(name);
        return root.innerHTML;
    }});
}}"""
COMPARE = f"""async ([before, after]) => {{ {IMPORT}
    const {{ comparison }} = await load("../common/diff.js");
    const sides = comparison(["", before], ["", after]).querySelectorAll(".verbatim");
    return [...sides].map((side) => side.innerHTML);
}}"""

RENDERED = {
    "# One\n### Three": "<h3>One</h3><h4>Three</h4>",
    "a\r\nb\n\nc\n\n---": "<p>a<br>b</p><p>c</p><hr>",
    "**a *b* c** _d_ ~~e~~": "<p><strong>a <em>b</em> c</strong> <em>d</em> <s>e</s></p>",
    "*a **b** c* ***d***": "<p><em>a <strong>b</strong> c</em> <em><strong>d</strong></em></p>",
    "`**a**` ``b ` c``": "<p><code>**a**</code> <code>b ` c</code></p>",
    "- a\n  - b\n- c\n\nd": "<ul><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ul><p>d</p>",
    "3. a\n\n4. b\n   ```\n   c": '<ol start="3"><li><p>a</p></li><li><p>b</p><pre><code>c</code></pre></li></ol>',
    "> a\n> > b": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote>",
    "```sql\n# <b>\n\n\t*x*\n```\na": "<pre><code># &lt;b&gt;\n\n\t*x*</code></pre><p>a</p>",
    "~~~\nnever closed": "<pre><code>never closed</code></pre>",
    "<sql>\nSELECT 1\n</sql> Done.": "<pre><code>SELECT 1</code></pre><p>Done.</p>",
    "| a | b |\n|---|--:|\n| \\| | 2 |": (
        '<table><thead><tr><th>a</th><th class="right">b</th></tr></thead>'
        '<tbody><tr><td>|</td><td class="right">2</td></tr></tbody></table>'
    ),
    "[a](https://x.test/b_(c))": '<p><a href="https://x.test/b_(c)">a</a></p>',
    "(See https://x.test/a_b_c.)": '<p>(See <a href="https://x.test/a_b_c">https://x.test/a_b_c</a>.)</p>',
    "[https://bank.test](https://x.test)": '<p><a href="https://x.test">https://x.test</a></p>',
    "![logo](https://x.test/a.png)": '<p><a href="https://x.test/a.png">Image: logo</a></p>',
    "<b onclick=x>a</b> &amp;": "<p>&lt;b onclick=x&gt;a&lt;/b&gt; &amp;amp;</p>",
}
LEFT_AS_TYPED = [
    "2*3*4 and 5 * 6 * 7",
    "COUNT(*) and COUNT(*) of *.txt and *.md",
    "order_line_id, __init__ and #1",
    "-5 degrees",
    r"\\server\share\*.txt, C:\_temp\.git\ and \*d\*",
    r"^\d+\.\d+\$ \(x\) \[y\] a\|b \# ¯\_(ツ)_/¯ D:\\",
    "[a](javascript:alert(1))",
    "[a](JaVaScRiPt:alert(1))",
    "[a](data:text/html,x)",
    "![a](//x.test/a.png)",
    "[a](/admin)",
]
AWKWARD = ["*a ", "**a ", "[", "[a](", "`a ``", "> ", "- ", "|-|\n", "<reasoning>", "<sql></sql>", "http://(", "_a\n"]


@pytest.fixture
def page(serve, new_page):
    return open_chat(new_page(), serve())


def test_markdown_is_rendered_and_everything_else_is_left_as_typed(page):
    expected = RENDERED | {text: f"<p>{text}</p>" for text in LEFT_AS_TYPED}
    assert dict(zip(expected, page.evaluate(RENDER, list(expected)), strict=True)) == expected

    longest = [piece * (4_000 // len(piece)) + "end" for piece in AWKWARD]
    assert all("end" in html and "verbatim" not in html for html in page.evaluate(RENDER, longest))


def test_an_answer_that_cannot_be_parsed_is_shown_as_typed(page):
    page.route("**/markdown", lambda route: route.abort())
    assert page.evaluate(RENDER, ["**a** <b>"]) == ['<p class="verbatim">**a** &lt;b&gt;</p>']


def test_a_diff_marks_the_words_that_differ(page):
    assert page.evaluate(COMPARE, ["Hold it for 5 long seconds.", "Hold it for ten short seconds, then wait."]) == [
        "Hold it for <del>5 long</del> seconds.",
        "Hold it for <ins>ten short</ins> seconds<ins>, then wait</ins>.",
    ]
    assert page.evaluate(COMPARE, ["保修一年", "保修两年"]) == ["保修<del>一</del>年", "保修<ins>两</ins>年"]
    assert page.evaluate(COMPARE, ["", "new"]) == ["", "<ins>new</ins>"]
    old, new = (" ".join([word] * 20_000) for word in "ab")
    assert page.evaluate(COMPARE, [f"x {old}.", f"x {new}."]) == [f"x <del>{old}</del>.", f"x <ins>{new}</ins>."]
