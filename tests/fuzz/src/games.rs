//! Bytes as a game's packets.

use lapgate::Result;
use lapgate::source::{Output, game};
use salsa20::Salsa20;
use salsa20::cipher::{KeyIvInit, StreamCipher};

const GT7_BYTES: usize = 296;
const GT7_KEY: [u8; 32] = *b"Simulator Interface Packet GT7 v";
const GT7_NONCE_MASK: u32 = 0xDEAD_BEAF;
const GT7_MAGIC: &[u8] = b"0S7G";
const GT7_SEED: std::ops::Range<usize> = 0x40..0x44;

/// Each game's scheme, and the length of its packets.
const GAMES: [(&str, usize); 4] = [("dirt", 264), ("forza", 311), ("forza", 331), ("gt7", GT7_BYTES)];

/// The first byte chooses the game.
pub fn play(input: &[u8], out: &mut dyn Output) -> Result<()> {
    let ((scheme, length), packets) = crate::choose(&GAMES, input);
    let mut game = game::named(scheme)?;
    for packet in packets.chunks(length) {
        if scheme == "gt7" && packet.len() == GT7_BYTES {
            game.packet(&enciphered(packet), out)?;
        } else {
            game.packet(packet, out)?;
        }
    }
    game.silence(out)
}

/// A console's own packet stays as it is. Any other is taken for the plain text of one.
fn enciphered(packet: &[u8]) -> Vec<u8> {
    if ciphered(packet).starts_with(GT7_MAGIC) {
        return packet.into();
    }
    ciphered(&[GT7_MAGIC, &packet[GT7_MAGIC.len()..]].concat())
}

fn ciphered(packet: &[u8]) -> Vec<u8> {
    let seed = u32::from_le_bytes(packet[GT7_SEED].try_into().unwrap());
    let nonce = (u64::from(seed) << u32::BITS) | u64::from(seed ^ GT7_NONCE_MASK);
    let mut other = packet.to_vec();
    Salsa20::new(&GT7_KEY.into(), &nonce.to_le_bytes().into()).apply_keystream(&mut other);
    other[GT7_SEED].copy_from_slice(&packet[GT7_SEED]);
    other
}
