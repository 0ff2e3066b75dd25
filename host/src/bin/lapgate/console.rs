//! Closing a console on Windows. The program is ended as soon as its handler returns, or else after five seconds.

use std::sync::OnceLock;
use std::{io, thread};

use lapgate::model::Stop;

/// The console is closed, the user logs off, or the machine shuts down.
const LAST_EVENTS: [u32; 3] = [2, 5, 6];

static STOP: OnceLock<Stop> = OnceLock::new();

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, is_added: i32) -> i32;
}

/// The handler that was added last is asked first, so this must follow the one for Ctrl-C.
pub fn stop_on_close(stop: &Stop) -> io::Result<()> {
    STOP.get_or_init(|| stop.clone());
    // SAFETY: the handler has the signature that Windows expects, and may run on any thread at any time.
    let succeeded = unsafe { SetConsoleCtrlHandler(handle, true.into()) };
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

extern "system" fn handle(event: u32) -> i32 {
    if let Some(stop) = STOP.get()
        && LAST_EVENTS.contains(&event)
    {
        stop.request();
        // This thread ends with the program, when `main` has finished the recording.
        loop {
            thread::park();
        }
    }
    false.into()
}
