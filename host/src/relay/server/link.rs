//! TCP connections that the hub can watch and cut, which the socket.io library gives no way to do.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll, ready};

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use futures_util::task::AtomicWaker;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};

/// A handle on a connection.
#[derive(Clone, Debug, Default)]
pub struct Link(Arc<State>);

#[derive(Debug, Default)]
struct State {
    local: Option<IpAddr>,
    written: AtomicU64,
    is_cut: AtomicBool,
    may_say_goodbye: AtomicBool,
    reader: AtomicWaker,
    writer: AtomicWaker,
}

impl Link {
    /// The address that the client reached.
    pub fn local(&self) -> Option<IpAddr> {
        self.0.local
    }

    pub fn written(&self) -> u64 {
        self.0.written.load(Relaxed)
    }

    /// Drops the connection without a word.
    pub fn cut(&self) {
        self.0.is_cut.store(true, Relaxed);
        self.0.reader.wake();
        self.0.writer.wake();
    }

    /// Lets a close frame through. It would strand the mod until the game restarts, so only observers get one.
    pub fn allow_goodbye(&self) {
        self.0.may_say_goodbye.store(true, Relaxed);
    }
}

pub struct Listener(pub TcpListener);

impl axum::serve::Listener for Listener {
    type Io = Stream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Stream, SocketAddr) {
        let (tcp, peer) = axum::serve::Listener::accept(&mut self.0).await;
        // Without this, small frames wait up to 40 ms for each other. It fails only for a connection that is gone.
        let _ = tcp.set_nodelay(true);
        let local = tcp.local_addr().ok().map(|address| address.ip().to_canonical());
        (Stream { tcp, link: Link(Arc::new(State { local, ..State::default() })), is_between_writes: true }, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

impl Connected<IncomingStream<'_, Listener>> for Link {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        stream.io().link.clone()
    }
}

pub struct Stream {
    tcp: TcpStream,
    link: Link,
    /// False while the rest of a write is still to come.
    is_between_writes: bool,
}

impl Stream {
    fn check(&self, waker: &AtomicWaker, context: &Context<'_>) -> io::Result<()> {
        waker.register(context.waker());
        if self.link.0.is_cut.load(Relaxed) { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) }
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.check(&self.link.0.reader, context)?;
        Pin::new(&mut self.tcp).poll_read(context, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        // The library flushes before it closes, so a close frame is a write of its own.
        let is_close_frame = matches!(bytes, [0x88, len, reason @ ..] if usize::from(*len) == reason.len());
        if is_close_frame && self.is_between_writes && !self.link.0.may_say_goodbye.load(Relaxed) {
            self.link.cut();
        }
        self.check(&self.link.0.writer, context)?;
        let len = ready!(Pin::new(&mut self.tcp).poll_write(context, bytes))?;
        self.is_between_writes = len == bytes.len();
        self.link.0.written.fetch_add(len as u64, Relaxed);
        Poll::Ready(Ok(len))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(context)
    }
}
