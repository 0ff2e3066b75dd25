use axum::Router;

use crate::relay::View;

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[("drive.js", include_str!("../../web/drive.js"))];

pub fn routes() -> Router<View> {
    Router::new()
}
