//! The pages and their data over HTTP.

mod add;
mod answer;
mod data;
mod drive;
mod editor;
mod league;
mod live;
mod results;
mod sessions;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::Result;
pub use crate::analysis::intake::pass_on;
use crate::model::Stop;
use crate::relay::{DATA, Server, View};
use crate::store::Lap;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const PAGE: &str = "text/html; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/", PAGE, include_str!("../../web/dashboard.html")),
    (
        "/dashboard.css",
        STYLE,
        concat!(
            include_str!("../../web/base.css"),
            include_str!("../../web/dashboard.css"),
            include_str!("../../web/league.css"),
            include_str!("../../web/sessions.css"),
            include_str!("../../web/add.css"),
            include_str!("../../web/editor.css"),
            include_str!("../../web/drive.css")
        ),
    ),
    ("/dashboard.js", SCRIPT, include_str!("../../web/dashboard.js")),
    ("/app.js", SCRIPT, include_str!("../../web/app.js")),
    ("/api.js", SCRIPT, include_str!("../../web/api.js")),
    ("/common.js", SCRIPT, include_str!("../../web/common.js")),
    ("/live.js", SCRIPT, include_str!("../../web/live.js")),
    ("/map.js", SCRIPT, include_str!("../../web/map.js")),
    ("/records.js", SCRIPT, include_str!("../../web/records.js")),
    ("/results.js", SCRIPT, include_str!("../../web/results.js")),
    ("/organiser.js", SCRIPT, include_str!("../../web/organiser.js")),
    ("/feed.js", SCRIPT, include_str!("../../web/feed.js")),
];
const POLICY: &str = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'";

impl Server {
    /// Relays, records and serves the pages until asked to stop, and gives the laps that it recorded.
    pub fn run(self, stop: &Stop) -> Result<Vec<Lap>> {
        self.run_with(routes, stop)
    }
}

fn routes(view: View) -> Router {
    let views =
        [league::routes(), live::routes(), sessions::routes(), add::routes(), editor::routes(), drive::routes()];
    let mut router =
        Router::new().nest(DATA.trim_end_matches('/'), views.into_iter().fold(data::routes(), Router::merge));
    let scripts = [sessions::SCRIPTS, add::SCRIPTS, editor::SCRIPTS, drive::SCRIPTS].concat();
    let scripts = scripts.into_iter().map(|(name, text)| (format!("/{name}"), SCRIPT, text));
    for (path, kind, text) in FILES.iter().map(|&(path, kind, text)| (path.to_owned(), kind, text)).chain(scripts) {
        let headers = [(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)];
        router = router.route(&path, get(async move || (headers, text)));
    }
    router.with_state(view)
}
