use axum::Router;

use crate::relay::View;

/// The scripts, by their names in `host/web`.
pub const SCRIPTS: &[(&str, &str)] = &[("sessions.js", include_str!("../../web/sessions.js"))];

pub fn routes() -> Router<View> {
    Router::new()
}
