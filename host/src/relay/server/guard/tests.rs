use axum::http::{Request, StatusCode};
use tempfile::TempDir;

use super::Purpose::{Drive, Observe, Page, Steward, Transport, Watch};
use super::{Guard, Holder, Keys, Purpose, REFERENCE_OBSERVER};
use crate::relay::{KeySet, Keyring};

const PUBLIC: &str = "https://rally.example";
const NO_KEY: Result<Option<Holder>, StatusCode> = Ok(None);
const FORBIDDEN: Result<Option<Holder>, StatusCode> = Err(StatusCode::FORBIDDEN);
const UNAUTHORIZED: Result<Option<Holder>, StatusCode> = Err(StatusCode::UNAUTHORIZED);

struct Relay {
    guard: Guard,
    keys: Keys,
    set: KeySet,
    _folder: TempDir,
}

impl Relay {
    /// Blue is invited. With a public address it needs keys.
    fn new(public: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ring = Keyring::at(folder.path().into());
        let set = ring.claim(folder.path(), &PUBLIC.parse().unwrap(), true).unwrap().set;
        let (keys, _) = set.update(|keys| keys.invite("Blue")).unwrap();
        let address = public.map(|url| url.parse().unwrap());
        Self { guard: Guard::new(Some(set.clone()), public.is_some(), address), keys, set, _folder: folder }
    }

    /// The Host is localhost unless the headers name another.
    fn ask(&self, purpose: Purpose, key: &str, headers: &[(&'static str, &str)]) -> Result<Option<Holder>, StatusCode> {
        let request = Request::get(format!("/?key={key}")).header("host", "localhost:4593").body(()).unwrap();
        let (mut parts, ()) = request.into_parts();
        for (name, value) in headers {
            parts.headers.insert(*name, value.parse().unwrap());
        }
        let admitted = self.guard.admit(&parts, purpose, None).map_err(|refusal| refusal.0)?;
        Ok(admitted.map(|(_, holder)| holder))
    }
}

#[test]
fn a_local_relay_needs_no_key_except_through_a_proxy() {
    let relay = Relay::new(None);
    for purpose in [Watch, Observe, Drive] {
        assert_eq!(relay.ask(purpose, "", &[]), NO_KEY);
        assert_eq!(relay.ask(purpose, "wrong", &[]), UNAUTHORIZED);
        for header in ["forwarded", "x-forwarded-for", "x-real-ip"] {
            assert_eq!(relay.ask(purpose, "", &[(header, "203.0.113.9")]), UNAUTHORIZED, "{header}");
        }
    }
}

#[test]
fn only_the_relays_own_names_are_hosts() {
    let relay = Relay::new(Some(PUBLIC));
    for host in ["localhost", "127.0.0.1:4593", "[::1]:4593", "rally.example"] {
        assert_eq!(relay.ask(Page, "", &[("host", host)]), NO_KEY, "{host}");
    }
    for host in ["", "other.example", "localhost.other.example", "203.0.113.9"] {
        assert_eq!(relay.ask(Page, "", &[("host", host)]), FORBIDDEN, "{host}");
    }
}

#[test]
fn only_its_own_pages_and_local_ones_are_trusted() {
    let relay = Relay::new(Some(PUBLIC));
    let from = |origin| relay.ask(Transport, "", &[("host", "rally.example"), ("origin", origin)]);
    for origin in [PUBLIC, "http://localhost:4200"] {
        assert_eq!(from(origin), NO_KEY, "{origin}");
    }
    for origin in ["http://rally.example", "https://rally.example:8443", "https://other.example", "null"] {
        assert_eq!(from(origin), FORBIDDEN, "{origin}");
    }
}

#[test]
fn the_mods_own_page_may_only_observe() {
    let relay = Relay::new(None);
    let outcomes = [Observe, Drive, Watch].map(|purpose| relay.ask(purpose, "", &[("origin", REFERENCE_OBSERVER)]));
    assert_eq!(outcomes, [NO_KEY, FORBIDDEN, FORBIDDEN]);
}

#[test]
fn a_public_relay_needs_keys_and_none_has_anothers_role() {
    let relay = Relay::new(Some(PUBLIC));
    let roles = |key| [Watch, Observe, Drive].map(|purpose| relay.ask(purpose, key, &[]));
    let watching = |holder: Holder| [Ok(Some(holder.clone())), Ok(Some(holder)), UNAUTHORIZED];
    let watcher_link = relay.keys.watcher_link();
    let (_, watcher) = watcher_link.split_once("#key=").unwrap();

    assert_eq!(roles(""), [UNAUTHORIZED; 3]);
    assert_eq!(roles(&relay.keys.organiser()[1..]), [UNAUTHORIZED; 3]);
    assert_eq!(roles(relay.keys.organiser()), watching(Holder::Organiser));
    assert_eq!(roles(watcher), watching(Holder::Watcher));
    let blue = Ok(Some(Holder::Driver("Blue".into())));
    assert_eq!(roles(relay.keys.driver("Blue").unwrap()), [UNAUTHORIZED, UNAUTHORIZED, blue]);
}

#[test]
fn an_invitation_holds_at_once_and_a_revocation_from_the_next_reload() {
    let relay = Relay::new(Some(PUBLIC));
    let (keys, _) = relay.set.update(|keys| keys.invite("Red")).unwrap();
    let red = keys.driver("Red").unwrap();
    assert_eq!(relay.ask(Drive, red, &[]), Ok(Some(Holder::Driver("Red".into()))));

    relay.set.update(|keys| keys.revoke("Red")).unwrap();
    relay.guard.reload();
    assert_eq!(relay.ask(Drive, red, &[]), UNAUTHORIZED);
}

#[test]
fn without_keys_only_this_machine_and_the_relays_own_page_may_change_anything() {
    let relay = Relay::new(None);
    assert_eq!(relay.ask(Steward, "", &[]), NO_KEY);
    assert_eq!(relay.ask(Steward, "", &[("origin", "http://localhost:4593")]), NO_KEY);
    for origin in ["http://localhost:4200", "https://other.example", REFERENCE_OBSERVER, "null"] {
        assert_eq!(relay.ask(Steward, "", &[("origin", origin)]), FORBIDDEN, "{origin}");
    }
    assert_eq!(relay.ask(Steward, "", &[("sec-fetch-site", "same-site")]), FORBIDDEN);
    assert_eq!(relay.ask(Steward, "", &[("x-real-ip", "203.0.113.9")]), UNAUTHORIZED);
}

#[test]
fn with_keys_only_the_organisers_may_change_anything_and_never_from_a_cookie() {
    let relay = Relay::new(Some(PUBLIC));
    let organiser = relay.keys.organiser();
    assert_eq!(relay.ask(Steward, organiser, &[]), Ok(Some(Holder::Organiser)));
    assert_eq!(relay.ask(Steward, organiser, &[("origin", "http://localhost:4200")]), FORBIDDEN);
    assert_eq!(relay.ask(Steward, relay.keys.watcher(), &[]), FORBIDDEN);
    assert_eq!(relay.ask(Steward, relay.keys.driver("Blue").unwrap(), &[]), UNAUTHORIZED);
    let cookie = format!("other=1; lapgate-4593={organiser}");
    assert_eq!(relay.ask(Watch, "", &[("cookie", &cookie)]), Ok(Some(Holder::Organiser)));
    assert_eq!(relay.ask(Steward, "", &[("cookie", &cookie)]), UNAUTHORIZED);
}
