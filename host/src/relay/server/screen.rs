//! Every request passes here first.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::guard::{Guard, Purpose, Refusal};
use super::{DATA, transport};
use crate::relay::wire;

/// Who asks for the pages' data.
#[derive(Clone)]
pub struct Visitor {
    pub key: Option<String>,
    pub needs_key: bool,
    /// Whether a change that they asked for would be let through.
    pub is_organiser: bool,
}

pub async fn screen(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (mut request, body) = request.into_parts();
    let only_reads = matches!(request.method, Method::GET | Method::HEAD);
    let purpose = match request.uri.path() {
        path if path.starts_with(transport::PATH) => Purpose::Transport,
        path if path.starts_with(DATA) && only_reads => Purpose::Watch,
        path if path.starts_with(DATA) => Purpose::Steward,
        _ => Purpose::Page,
    };
    let pass = match guard.admit(&request, purpose, None) {
        Ok(pass) => pass,
        Err(Refusal(status, why)) => return (status, why).into_response(),
    };
    let mut extra = Vec::new();
    match purpose {
        Purpose::Watch | Purpose::Steward => {
            let is_organiser = guard.admit(&request, Purpose::Steward, None).is_ok();
            let visitor = Visitor { key: pass.map(|(key, _)| key), needs_key: guard.needs_key(&request), is_organiser };
            request.extensions.insert(visitor);
            extra.extend(guard.cookie(&request).map(|cookie| (header::SET_COOKIE, cookie)));
        }
        Purpose::Transport => {
            let origin = request.headers.get(header::ORIGIN).cloned();
            extra.extend(origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
        }
        _ => {}
    }

    let mut response = match request.method {
        Method::OPTIONS => {
            (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type")]).into_response()
        }
        _ => next.run(Request::from_parts(request, body)).await,
    };
    let headers = response.headers_mut();
    headers.extend(extra);
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static(wire::TAKES_LAPS), "1"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}
