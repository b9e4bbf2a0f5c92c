//! The Unix socket, for robots on the node's own machine. It carries no TLS, but wants the same tokens.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, IoSlice};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{UnixListener, UnixStream};
use tonic::transport::server::Connected;

/// Linux's limit.
const LONGEST_PATH_BYTES: usize = 107;

/// Its file is removed when it is dropped.
pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
    accepted: u64,
}

impl Socket {
    /// Replaces a socket that a killed node left behind, and nothing else.
    pub async fn bind(path: &Path) -> io::Result<Self> {
        if path.as_os_str().len() > LONGEST_PATH_BYTES {
            return Err(io::Error::other(format!(
                "a socket's path may be at most {LONGEST_PATH_BYTES} bytes long"
            )));
        }
        if let Ok(found) = path.symlink_metadata() {
            if !found.file_type().is_socket() {
                return Err(io::Error::other("it exists and is not a socket, so it is left alone"));
            }
            match UnixStream::connect(path).await {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                Err(error) => return Err(error),
                Ok(_) => return Err(io::Error::other("another server is listening there")),
            }
        }
        let socket = Self { listener: UnixListener::bind(path)?, path: path.into(), accepted: 0 };
        // Any user may connect, as to the port. Its folder's permissions can narrow that.
        fs::set_permissions(path, Permissions::from_mode(0o666)).map(|()| socket)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Stream for Socket {
    type Item = io::Result<Link>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.listener.poll_accept(context).map(|accepted| {
            self.accepted += 1;
            Some(accepted.map(|(stream, _)| Link { stream, number: LinkNumber(self.accepted) }))
        })
    }
}

/// Tells callers apart, as their addresses do on the port.
#[derive(Clone, Copy, Debug)]
pub struct LinkNumber(pub u64);

pub struct Link {
    stream: UnixStream,
    number: LinkNumber,
}

impl Connected for Link {
    type ConnectInfo = LinkNumber;

    fn connect_info(&self) -> LinkNumber {
        self.number
    }
}

impl AsyncRead for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        into: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, into)
    }
}

impl AsyncWrite for Link {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
