//! The comparison as one file that works offline.

use super::pedals::Derived;
use super::trace::Trace;
use super::{Comparison, motion};
use crate::model::Role;

const HTML: &str = include_str!("../../../web/compare.html");
const STYLE: &str = concat!(include_str!("../../../web/base.css"), include_str!("../../../web/compare.css"));
const MODULES: [&str; 5] = [
    include_str!("../../../web/common.js"),
    include_str!("../../../web/compare-charts.js"),
    include_str!("../../../web/compare-gg.js"),
    include_str!("../../../web/compare-map.js"),
    include_str!("../../../web/compare.js"),
];

/// With the gap's, this many charts fill a laptop's screen.
const CHARTS: usize = 3;

/// The channels that are shown at first. The derived acceleration stands in for a brake that a lap lacks.
pub fn shown(traces: &[Trace]) -> Vec<String> {
    let name = |role: Role| {
        if role == Role::Brake && Derived::among(traces).braking {
            return Some(motion::LONGITUDINAL.to_owned());
        }
        traces[0].with_role(role).map(|(channel, _)| channel.name().to_owned())
    };
    [Role::Speed, Role::Throttle, Role::Brake, Role::Rpm].into_iter().filter_map(name).take(CHARTS).collect()
}

impl Comparison {
    /// The page, with its data inside it.
    pub fn to_html(&self) -> String {
        // With no `<` in it, nothing in the data can end its element.
        let data = serde_json::to_string(self).unwrap_or_default().replace('<', "\\u003c");
        // The modules become one by losing the imports between them.
        let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
        let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
        let (head, body) = HTML.split_once("</head>").unwrap_or_default();
        format!(
            "{head}<style>{STYLE}</style></head>{body}<script id=\"data\" type=\"application/json\">{data}</script>\n<script type=\"module\">{script}</script>\n"
        )
    }
}
