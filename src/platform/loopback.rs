//! Sockets that have a path, where the system has none. The path is a private file that names a port
//! on this machine, and a secret that a caller must send first.

use super::process::OsProcess;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

type Secret = [u8; 16];

const SECRET_LIMIT: Duration = Duration::from_secs(2);

pub struct LocalListener(TcpListener, Secret);

pub struct LocalStream(TcpStream);

impl LocalListener {
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        let (listener, mut secret) = (
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            Secret::default(),
        );
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let address = (
            OsProcess::find(std::process::id()),
            listener.local_addr()?.port(),
            secret,
        );
        std::fs::write(path, serde_json::to_vec(&address)?)?;
        Ok(Self(listener, secret))
    }

    /// A caller without the secret yields an error.
    pub fn incoming(&self) -> impl Iterator<Item = io::Result<LocalStream>> {
        self.0.incoming().map(|stream| {
            let (mut stream, mut said) = (stream?, Secret::default());
            stream.set_read_timeout(Some(SECRET_LIMIT))?;
            stream.read_exact(&mut said)?;
            stream.set_read_timeout(None)?;
            let is_known = (said == self.1).then_some(LocalStream(stream));
            is_known.ok_or(io::ErrorKind::PermissionDenied.into())
        })
    }
}

impl LocalStream {
    pub fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        let (listener, port, secret): (OsProcess, u16, Secret) =
            serde_json::from_slice(&std::fs::read(path)?)?;
        // The port of a listener that was killed may be another program's by now.
        if !listener.is_alive() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.write_all(&secret)?;
        Ok(Self(stream))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn set_read_timeout(&self, limit: Option<Duration>) -> io::Result<()> {
        self.0.set_read_timeout(limit)
    }
}

impl Read for LocalStream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

impl Write for &LocalStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for LocalStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_caller_who_can_read_the_file_gets_in() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let listener = LocalListener::bind(&path).unwrap();
        let mut stranger = TcpStream::connect(listener.0.local_addr().unwrap()).unwrap();
        stranger.write_all(&Secret::default()).unwrap();
        assert!(listener.incoming().next().unwrap().is_err());

        let caller = LocalStream::connect(&path).unwrap();
        caller.try_clone().unwrap().write_all(b"hello").unwrap();
        let (mut stream, mut heard) = (listener.incoming().next().unwrap().unwrap(), [0; 5]);
        stream
            .set_read_timeout(Some(Duration::from_secs(400)))
            .unwrap();
        stream.read_exact(&mut heard).unwrap();
        assert_eq!(&heard, b"hello");
    }
}
