use axum::Router;

use crate::relay::View;

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[("add.js", include_str!("../../web/add.js"))];

pub fn routes() -> Router<View> {
    Router::new()
}
