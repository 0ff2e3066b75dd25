//! What is known of the TCP connection that a request came on.

use std::net::IpAddr;

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::TcpListener;

#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The address that the client reached.
    pub local: Option<IpAddr>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Link {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        let tcp = stream.io();
        // Without this, small frames wait up to 40 ms for each other. It fails only for a connection that is gone.
        let _ = tcp.set_nodelay(true);
        Self { local: tcp.local_addr().ok().map(|address| address.ip().to_canonical()) }
    }
}
