//! The comparison as one file that works offline.

use serde::Serialize;

use super::Comparison;

const HTML: &str = include_str!("../../../web/compare.html");
const STYLE: &str = concat!(include_str!("../../../web/base.css"), include_str!("../../../web/compare.css"));
const MODULES: [&str; 5] = [
    include_str!("../../../web/common.js"),
    include_str!("../../../web/compare-charts.js"),
    include_str!("../../../web/compare-gg.js"),
    include_str!("../../../web/compare-map.js"),
    include_str!("../../../web/compare.js"),
];

impl Comparison {
    /// The page, with its data inside it.
    pub fn to_html(&self) -> String {
        offline_page(HTML, STYLE, &MODULES, self)
    }
}

/// Puts a style sheet, data and scripts into a page.
pub fn offline_page(html: &str, style: &str, modules: &[&str], data: &impl Serialize) -> String {
    // With no `<` in it, nothing in the data can end its element.
    let data = serde_json::to_string(data).unwrap_or_default().replace('<', "\\u003c");
    // The modules become one by losing the imports between them.
    let lines = modules.iter().flat_map(|module| module.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    let (head, body) = html.split_once("</head>").unwrap_or_default();
    format!(
        "{head}<style>{style}</style></head>{body}<script id=\"data\" type=\"application/json\">{data}</script>\n<script type=\"module\">{script}</script>\n"
    )
}
