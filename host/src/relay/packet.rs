//! The packets of socket.io 4 as text, for the server and the client.

use serde::Serialize;
use serde_json::value::RawValue;

use super::MAX_EVENT;
use super::wire::raw;

/// There is room for an event's name and framing.
pub const MAX_PACKET: usize = MAX_EVENT + 1024;
/// One of the mod's updates fits in this many bytes.
const USUAL_EVENT: usize = 1024;

pub const CLOSE: &str = "1";
pub const PING: &str = "2";
pub const PONG: &str = "3";

/// What either end can say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packet<'a> {
    /// With the server's settings as JSON.
    Open(&'a str),
    Close,
    Ping,
    Pong,
    /// Something for the namespace with this name.
    Message(&'a str, Body<'a>),
    /// Sound, but of no use here.
    Other,
    Malformed,
}

/// Each text is JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Body<'a> {
    Connect(&'a str),
    Disconnect,
    /// With the number under which it wants an answer.
    Event(&'a str, Option<u64>),
    Refusal(&'a str),
}

impl<'a> Packet<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.split_at_checked(1) {
            Some(("0", json)) => Self::Open(json),
            Some((CLOSE, _)) => Self::Close,
            Some((PING, _)) => Self::Ping,
            Some((PONG, _)) => Self::Pong,
            Some(("4", message)) => Self::message(message).unwrap_or(Self::Malformed),
            // An upgrade, a no-op, and a polling client's binary attachment.
            Some(("5" | "6" | "b", _)) => Self::Other,
            _ => Self::Malformed,
        }
    }

    fn message(text: &'a str) -> Option<Self> {
        let (kind, mut rest) = text.split_at_checked(1)?;
        if kind == "5" {
            // Only the text of an event with binary attachments is used, and not their number.
            rest = rest.split_once('-')?.1;
        }
        let (namespace, rest) =
            if rest.starts_with('/') { rest.split_once(',').unwrap_or((rest, "")) } else { ("/", rest) };
        let body = match kind {
            "0" => Body::Connect(rest),
            "1" => Body::Disconnect,
            "2" | "5" => {
                let (ack, json) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
                Body::Event(json, ack.parse().ok())
            }
            "4" => Body::Refusal(rest),
            // Acknowledgements, which lapgate never asks for.
            "3" | "6" => return Some(Self::Other),
            _ => return None,
        };
        Some(Self::Message(namespace, body))
    }
}

pub fn open(settings: &impl Serialize) -> String {
    format!("0{}", raw(settings))
}

pub fn connect(namespace: &str, data: &impl Serialize) -> String {
    format!("40{namespace},{}", raw(data))
}

pub fn disconnect(namespace: &str) -> String {
    format!("41{namespace},")
}

pub fn event(namespace: &str, name: &str, data: Option<&(impl Serialize + ?Sized)>) -> String {
    let mut text = Vec::with_capacity(USUAL_EVENT);
    text.extend_from_slice(b"42");
    text.extend_from_slice(namespace.as_bytes());
    text.push(b',');
    match data {
        Some(data) => serde_json::to_writer(&mut text, &(name, data)),
        None => serde_json::to_writer(&mut text, &[name]),
    }
    .expect("plain data is JSON");
    // It may wait in a queue that counts only its length.
    text.shrink_to_fit();
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub fn answer(namespace: &str, ack: u64, data: &RawValue) -> String {
    format!("43{namespace},{ack}[{data}]")
}

pub fn refusal(namespace: &str, why: &str) -> String {
    format!("44{namespace},{}", serde_json::json!({ "message": why }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_with_its_namespace() {
        for (text, namespace, body) in [
            ("40", "/", Body::Connect("")),
            (r#"40/users,{"key":"a,b"}"#, "/users", Body::Connect(r#"{"key":"a,b"}"#)),
            ("41/users", "/users", Body::Disconnect),
            ("41/users,", "/users", Body::Disconnect),
            (r#"42["a",1]"#, "/", Body::Event(r#"["a",1]"#, None)),
            (r#"42/users,17["a",1]"#, "/users", Body::Event(r#"["a",1]"#, Some(17))),
            (r#"451-/users,["a",-1]"#, "/users", Body::Event(r#"["a",-1]"#, None)),
            (r#"44/users,{"message":"no"}"#, "/users", Body::Refusal(r#"{"message":"no"}"#)),
        ] {
            assert_eq!(Packet::parse(text), Packet::Message(namespace, body), "{text}");
        }
    }

    #[test]
    fn a_packet_of_no_use_is_told_from_a_malformed_one() {
        for text in ["6", "bAAAA", "43/users,1[]"] {
            assert_eq!(Packet::parse(text), Packet::Other, "{text}");
        }
        for text in ["", "é", "4", "4é", "45", "49/users,[]", "9"] {
            assert_eq!(Packet::parse(text), Packet::Malformed, "{text}");
        }
    }

    #[test]
    fn packets_are_written_exactly() {
        assert_eq!(event("/users", "a\"b", Some(&raw(&[1]))), r#"42/users,["a\"b",[1]]"#);
        assert_eq!(event("/users", "leaving", None::<&RawValue>), r#"42/users,["leaving"]"#);
        assert_eq!(answer("/controllers", 7, &raw(&["Blue"])), r#"43/controllers,7[["Blue"]]"#);
        assert_eq!(refusal("/users", "no"), r#"44/users,{"message":"no"}"#);
    }
}
