//! Gives the linker the board's memory.

use std::path::PathBuf;
use std::{env, fs};

/// Each board's flash and RAM in KiB.
const MEMORY: [(&str, u32, u32); 3] = [("MPS2", 4096, 64), ("MICROBIT", 256, 16), ("STELLARIS", 256, 64)];

fn main() {
    let is_chosen = |board: &&(&str, _, _)| env::var_os(format!("CARGO_FEATURE_{}", board.0)).is_some();
    let (_, flash, ram) = MEMORY.iter().find(is_chosen).expect("choose a board, as in --features mps2");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets this"));
    let script = format!(
        "MEMORY {{\n  FLASH : ORIGIN = 0, LENGTH = {flash}K\n  RAM : ORIGIN = 0x20000000, LENGTH = {ram}K\n}}\n"
    );
    fs::write(out.join("memory.x"), script).expect("Cargo's folder is writable");
    fs::write(out.join("device.x"), "").expect("Cargo's folder is writable");
    println!("cargo:rustc-link-search={}", out.display());
    println!("cargo:rustc-link-arg=-Tlink.x");
    println!("cargo:rustc-link-arg=-Tdefmt.x");
    println!("cargo:rerun-if-changed=build.rs");
}
