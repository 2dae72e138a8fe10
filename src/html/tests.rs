use encoding_rs::{GBK, SHIFT_JIS, UTF_8, WINDOWS_1251};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

use super::TextFormat::{Markdown, Text};
use super::dom::{DOCUMENT, MAX_DEPTH, MAX_NODES};
use super::model::Page;
use super::*;
use crate::testing::{seeded, tricky_text};

const PROSE: &str = "The river rose during the night, and by morning the lower fields were under \
                     water. Farmers moved their herds to the hills, as their parents had done.";

/// Writes every block, so that a test of the layout does not depend on the weights.
fn whole(html: &str, format: TextFormat) -> String {
    let layout = Layout::of(&Dom::parse(html).unwrap());
    render::render(&layout, &vec![true; layout.blocks.len()], format)
}

#[track_caller]
fn assert_written(format: TextFormat, cases: &[(&str, &str)]) {
    for (html, expected) in cases {
        assert_eq!(whole(html, format), *expected, "{html}");
    }
}

fn page(content: &str) -> String {
    format!(
        "<!doctype html><title>The flood | News</title><nav><a href=/>Home</a> <a href=/a>About</a>\
         </nav><article>{content}</article><footer>© 2024 News. <a href=/p>Privacy</a></footer>"
    )
}

#[test]
fn blocks_keep_their_lines_and_white_space_collapses() {
    assert_written(
        Text,
        &[
            (
                "<p> a\n <b>b</b>c&nbsp;d&shy;e </p>f<div>g<br>h<br> <br>i</div>",
                "a bc de\nf\ng\nh\ni",
            ),
            ("<ul><li>a<ol start=9><li>b<li><p>c</ol><li>d</ul>", "- a\n  9. b\n  10. c\n- d"),
            ("<table><tr><th>a<th>b<th>c<tr><td><td><p>1<br>2<td>3", "a | b | c\n| 1 2 | 3"),
            ("<table><tr><td>menu<td><h1>a</h1><p>b</table>", "menu\na\nb"),
            ("<p>a<script>b</script><style>c</style><!-- d --><span hidden>e</span>f", "af"),
            ("<h2>a<a href='#a'>¶</a></h2><ruby>漢<rp>(<rt>kan<rp>)</ruby>", "a\n漢"),
            ("<p>a<b>b<p>c</b>d<table>e<td>f</table>&lt;&eacute;&amp", "ab\ncde\nf\n<é&"),
        ],
    );
}

#[test]
fn code_keeps_its_indentation() {
    assert_written(
        Text,
        &[
            ("<pre>\n\n  if a:\r\n\t<b>b</b>  # c\n\n  d\n</pre>", "  if a:\n\tb  # c\n\n  d"),
            (
                "<pre><div>a</div><div>  b</div>c<br>  d<button>Copy</button></pre>",
                "a\n  b\nc\n  d",
            ),
            ("<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>  b</pre>", "a\n  b"),
            ("<table><tr><td class=gutter><pre>1\n2</pre><td><pre>a\n  b</pre></table>", "a\n  b"),
            ("<ul><li>a<pre>b\n  c</pre></ul>", "- a\nb\n  c"),
            ("<div style='white-space: pre'><div>a</div><div>  b</div></div>", "a\n  b"),
            ("<code>a<br>&nbsp;&nbsp;b</code>", "a\n  b"),
            ("<div><code>if a:\n    b\nc</code></div>", "if a:\n    b\nc"),
        ],
    );
}

#[test]
fn formulas_stay_latex() {
    let mathml = "<math><semantics><mi>x</mi><annotation encoding='application/x-tex'>\\chi\
                  </annotation></semantics></math>";
    let katex = format!(
        "a <span class=katex><span class=katex-mathml>{mathml}</span>\
         <span class=katex-html aria-hidden=true>x</span></span> b"
    );
    let wiki = "<span style='display: none;'><math alttext='{\\displaystyle a<b}'><mi>a</math>\
                </span><img aria-hidden=true alt='{\\displaystyle a<b}'>";
    let drawn = "<span class=MathJax_Preview>x2</span><span class=MathJax>x2<math><mi>x</math>\
                 </span><script type=math/tex>x^2</script>";
    let presentation = "<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>10</mn></msup></mfrac>\
                        <mo>+</mo><msqrt><mi>y</mi></msqrt></math>";
    assert_written(
        Text,
        &[
            (&katex, r"a $\chi$ b"),
            (wiki, "$a<b$"),
            (drawn, "$x^2$"),
            ("a<script type='math/tex; mode=display'>b <\n c</script>d", "a\n$$b < c$$\nd"),
            (presentation, r"$\frac{1}{x^{10}}+\sqrt{y}$"),
            (r"<span class=math>\(a_1\)</span> <img class=latex alt=e^x>", r"\(a_1\) $e^x$"),
            ("10<sup>6</sup> 10<sup>-3</sup> H<sub>2</sub>O", "10^6 10^{-3} H_2O"),
            ("e<sup>x<sup>2</sup></sup> 1<sup>st</sup> A<sup>®</sup>", "e^{x^2} 1st A®"),
            ("in 1990<sup><a href=#n>3</a></sup> or<sup>[4]</sup>", "in 1990[3] or[4]"),
        ],
    );
}

#[test]
fn markdown_has_the_structure_and_text_stays_text() {
    assert_written(
        Markdown,
        &[
            ("<h2>a</h2><p><b>b </b><i>c</i> <code>d`</code>", "## a\n\n**b** *c* `` d` ``"),
            ("<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"),
            (
                "<ol><li>a<pre class=lang-c>b\n\n```</pre>",
                "1. a\n\n   ````c\n   b\n\n   ```\n   ````",
            ),
            ("<table><tr><th>a<tr><td>b|c<td>d", "| a | |\n| --- | --- |\n| b\\|c | d |"),
            ("<p># a *b* &lt;i> 2 * 3 c_d", r"\# a \*b\* \<i> 2 * 3 c_d"),
        ],
    );
}

#[test]
fn the_content_is_kept_with_its_title_and_the_rest_is_not() {
    let html = page(&format!("<h1>The flood</h1><p>{PROSE}<pre>a\n  b</pre><p>{PROSE} Again."));
    let title = Some("The flood | News".into());
    let text = format!("The flood\n{PROSE}\na\n  b\n{PROSE} Again.");
    assert_eq!(extract(&html, Text), Ok(Extracted { title, text }));
    assert!(extract(&html, Markdown).unwrap().text.starts_with("# The flood\n\n"));
    assert_eq!(extract("<p>Hello.", Text).unwrap().text, "Hello.");
}

#[test]
fn a_page_without_content_says_so() {
    for html in [
        "",
        &page(""),
        "<a href=/1>One</a><br><a href=/2>Two</a>",
        "<div id=root></div><noscript>You need to enable JavaScript to run this app.</noscript>",
    ] {
        assert_eq!(extract(html, Text), Err(NoText::NoContent), "{html}");
    }
}

#[test]
fn the_weights_were_fitted_on_these_features() {
    let dom = Dom::parse("a").unwrap();
    let model = Model::built_in();
    assert_eq!(model.features(&Page::new(&dom, &Layout::of(&dom))).names, model.feature_names);
}

#[test]
fn depth_is_limited_and_the_text_below_the_limit_is_kept() {
    for tag in
        ["div", "b", "blockquote", "table><td", "ul><li", "svg><foreignObject", "sup", "math"]
    {
        let dom = Dom::parse(&(format!("<{tag}>").repeat(3000) + "deep")).unwrap();
        let text = dom.descendants(DOCUMENT).find(|id| dom.text(*id) == Some("deep")).unwrap();
        let ancestors = std::iter::successors(Some(text), |id| Some(dom.parent(*id)));
        assert!(
            ancestors.take_while(|id| *id != DOCUMENT).count() < MAX_DEPTH as usize + 8,
            "{tag}"
        );
    }
    assert_eq!(extract(&("<div>".repeat(3000) + PROSE), Text).unwrap().text, PROSE);
}

#[test]
fn a_page_of_too_many_nodes_is_refused() {
    let unclosed = (0..200).map(|id| format!("<b id={id}>")).join("");
    for html in ["<br>a".repeat(MAX_NODES / 2), format!("<p>{unclosed}{}", "<p>a".repeat(2000))] {
        assert_eq!(extract(&html, Text), Err(NoText::TooManyNodes));
    }
}

#[test]
fn the_charset_comes_from_the_mark_the_transport_the_page_or_the_bytes() {
    let russian = "Сегодня в городе ожидается сильный снег, и дороги будут закрыты.";
    let comment = "<!-- <meta charset=koi8-r> --><meta charset=unknown>";
    let equiv = "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>";
    for (head, text, encoding, transport) in [
        ("\u{feff}<meta charset=gbk>", russian, UTF_8, Some(SHIFT_JIS)),
        ("<meta charset=utf-8>", russian, WINDOWS_1251, Some(WINDOWS_1251)),
        (&format!("{comment}{equiv}"), "你好", GBK, None),
        ("<meta charset=utf-16>", russian, UTF_8, None),
        ("<p>", russian, UTF_8, None),
        ("<p>", russian, WINDOWS_1251, None),
    ] {
        let html = format!("{head}{text}");
        let bytes = encoding.encode(&html).0;
        assert_eq!(decode(&bytes, transport), (html.trim_start_matches('\u{feff}').into(), false));
    }
}

#[test]
fn text_that_only_mentions_tags_is_not_html() {
    let signed = "Warning: x\n<!DOCTYPE html><p>a</p></html>\ncached in 0.1 s";
    for prose in ["Use this:\n\n<div>hi</div>", "<b>Note</b> this.\n\nA vector<int> is short."] {
        assert!(!is_html(prose), "{prose}");
    }
    for html in ["\u{feff} <p>a", "Warning: x<br><html><body>a</html>", "a <b>b</b>", " ", signed] {
        assert!(is_html(html), "{html}");
    }
    for text in ["a < b\nand b > c", "Use <html> and </html> like so.", "vector<int>", "<- a", "<3"]
    {
        assert!(!is_html(text), "{text}");
    }
}

#[test]
fn a_cell_that_spans_rows_leaves_its_column_empty_in_them() {
    let html = "<table><tr><th>N<th>A<th>B<tr><td rowspan=2>x<td>1<td>2<tr><td rowspan=2>3<td>4\
                <tr><td>y<td>5<tr><td>z<td>6<td>7</table>";
    let layout = Layout::of(&Dom::parse(html).ok().unwrap());
    let text = render::render(&layout, &[true; 5], TextFormat::Text);
    assert_eq!(text, "N | A | B\nx | 1 | 2\n| 3 | 4\ny | | 5\nz | 6 | 7");
}

/// Generates start tags, end tags and numbered words, in any order.
fn tag_soup(tags: &'static str) -> impl Strategy<Value = (String, Vec<String>)> {
    let tags = tags.split(' ').collect_vec();
    prop::collection::vec((select(tags), 0..4), 0..80).prop_map(|parts| {
        let mut words = Vec::new();
        let part = |(tag, kind): (&str, i32)| match kind {
            0 => format!("</{tag}>"),
            1 => {
                words.push(format!("w{}", words.len()));
                format!(" {} ", words[words.len() - 1])
            }
            _ => format!("<{}>", tag.replace('+', " ")),
        };
        (parts.into_iter().map(part).join(""), words)
    })
}

const VISIBLE_TAGS: &str = "div p b i a+href=/ ul ol li table tr td th pre code h1 h3 br \
                            blockquote sup sub span img form nav caption dl dd";
const ALL_TAGS: &str = "div p b a+href=# li ol table tr td+colspan=3 th+rowspan=3 pre code h1 br \
                        sup sub math math+display=block mfrac mi msup svg template select option \
                        button title script+type=math/tex span+hidden noscript frameset body xmp textarea";

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn every_word_is_laid_out_once((html, expected) in tag_soup(VISIBLE_TAGS)) {
        for format in [Text, Markdown] {
            let text = whole(&html, format);
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.starts_with('w'));
            prop_assert_eq!(words.sorted().collect_vec(), expected.iter().sorted().collect_vec());
        }
    }

    #[test]
    fn any_page_gives_tidy_text_or_a_reason(
        parts in prop::collection::vec((tag_soup(ALL_TAGS), tricky_text(8)), 0..4),
    ) {
        let html = parts.iter().map(|((soup, _), text)| format!("{soup}{text}")).join("");
        let [text, markdown] = [Text, Markdown].map(|format| extract(&html, format));
        prop_assert_eq!(text.is_ok(), markdown.is_ok());
        if let Ok(Extracted { text, .. }) = text {
            prop_assert!(!text.trim().is_empty() && text.trim_end() == text && !text.contains('\0'));
        }
    }

    #[test]
    fn code_comes_out_as_it_went_in(lines in prop::collection::vec("[ \t]{0,8}[!-~][ -~]{0,20}", 1..8)) {
        let code = lines.join("\n");
        let escaped = code.replace('&', "&amp;").replace('<', "&lt;");
        let html = page(&format!("<p>{PROSE}<pre><code>{escaped}</code></pre><p>{PROSE} Again."));
        prop_assert!(extract(&html, Text).unwrap().text.contains(code.trim_end()));
    }
}

#[test]
fn a_name_in_angle_brackets_is_no_tag() {
    for text in
        ["<alice> hi\n<bob> hello", "<jo@my-mail.org> wrote:\n> Yes", "<https://a.org> has it"]
    {
        assert!(!is_html(text), "{text}");
    }
    for html in ["<my-page><p>a", "<H1 class=x>a", "<o:p>a</o:p>"] {
        assert!(is_html(html), "{html}");
    }
}

#[test]
fn small_print_within_a_superscript_is_kept() {
    let long = "a note that is far too long to be an index of anything";
    assert!(whole(&format!("<p>x<sup>1<sub>{long}</sub></sup>"), Text).contains(long));
}
